// No image is built here. These hold the Containerfile to the checkout, and to what rendered pods expect of it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { podOf, renderWith, workloadsIn } from '../harness/rendered.js';
import { ROOT } from '../harness/tools.js';

process.chdir(ROOT);
const read = (path: string) => readFileSync(path, 'utf8');
const lines = read('infra/Containerfile').replaceAll('\\\n', '').split('\n');
const all = (instruction: string) =>
  lines
    .filter((line) => line.startsWith(`${instruction} `))
    .map((line) => line.slice(instruction.length + 1));
const copies = all('COPY').map((line) => line.split(' '));
const staged = new Map(copies.filter(([flag]) => flag === '--from=build').map(([, from, to]) => [from, to]));
const links = new Map(
  [
    ...all('RUN')
      .join(' ')
      .matchAll(/ln -s (\S+) (\S+)/g),
  ].map(([, to, name]) => [name, to]),
);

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

test("both command names lead to the package's program, beside its package.json and lock file", () => {
  const { bin } = JSON.parse(read('package.json'));
  for (const name of ['soloist', 'ansible-operator'])
    assert.equal(links.get(`/usr/local/bin/${name}`), `/usr/local/lib/soloist/${bin[name]}`);
  for (const part of ['dist', 'package.json', 'package-lock.json'])
    assert.equal(staged.get(`/src/${part}`), `/usr/local/lib/soloist/${part}`);
});

test('the entrypoint and the rendered pods start programs that the image has, as a numeric user', () => {
  const { objects } = renderWith([
    '--image=a:1',
    '-n',
    'a',
    '--watches-file=examples/memcached/watches.yaml',
  ]);
  const commands = workloadsIn(objects).map((workload) => podOf(workload).spec.containers[0].command);
  for (const [init, , program] of [...commands, JSON.parse(all('ENTRYPOINT')[0]!)]) {
    assert.ok([...staged.values()].includes(init), init);
    assert.ok(links.has(program), program);
  }
  assert.equal(all('USER').at(-1), '1001');
  assert.equal(all('WORKDIR').at(-1), '/opt/ansible');
});

test('what a run can write to is swept, but for the work folder', () => {
  const swept = /SOLOIST_DISPOSABLE_DIRS=(\S+)/.exec(all('ENV').join(' '))![1]!.split(':');
  assert.deepEqual(swept, ['/tmp', '/var/tmp', '/dev/shm', /HOME=(\S+)/.exec(all('ENV').join(' '))![1]]);
});
