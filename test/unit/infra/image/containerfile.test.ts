// No image is built here: test/pods does that, with the last stage. These hold the other stages to the checkout.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ROOT } from '../../../harness/tools.js';

const FOLDER = '/usr/local/lib/soloist';

process.chdir(ROOT);
const read = (path: string) => readFileSync(path, 'utf8');
const lines = read('infra/Containerfile').replaceAll('\\\n', '').split('\n');
const all = (instruction: string) =>
  lines
    .filter((line) => line.startsWith(`${instruction} `))
    .map((line) => line.slice(instruction.length + 1));
const copies = all('COPY').map((line) => line.split(' '));

test('the build stage gets all that the build reads, past the ignore file', () => {
  const sources = copies.filter(([first]) => !first!.startsWith('--')).flatMap((words) => words.slice(0, -1));
  const admitted = read('infra/Containerfile.dockerignore').split('\n');
  for (const source of sources) assert.ok(existsSync(source) && admitted.includes(`!${source}`), source);
  for (const needed of [...JSON.parse(read('tsconfig.json')).include, 'tsconfig.json', 'package-lock.json'])
    assert.ok(sources.includes(needed), needed);
});

test('every RUN is valid shell', () => {
  assert.ok(all('RUN').length > 0);
  for (const script of all('RUN')) execFileSync('sh', ['-n', '-c', script]);
});

test('the last stage takes nothing from the others but what `npm run image` stands in for', () => {
  assert.deepEqual(
    all('FROM').map((line) => line.split(' ').at(-1)),
    ['build', 'base', 'base'],
  );
  const last = lines.slice(lines.lastIndexOf('FROM base'));
  assert.deepEqual(
    last.filter((line) => /^(COPY|ADD|ARG) /.test(line)),
    [`COPY --from=build ${FOLDER} ${FOLDER}`],
  );
});

test('the build stage fills the folder by the shared script, and puts Node and tini where the scripts expect them', () => {
  const steps = all('RUN').join('\n');
  assert.ok(steps.includes(`sh infra/image/assemble.sh ${FOLDER}`));
  const placed = [...steps.matchAll(/install -D \S+ (\S+)/g)].map(([, path]) => path);
  const scripts = read('infra/image/assemble.sh') + read('infra/image/setup.sh');
  const expected = [...scripts.matchAll(/\/runtime\/bin\/\w+/g)].map(([path]) => FOLDER + path);
  assert.deepEqual(placed, expected);
});
