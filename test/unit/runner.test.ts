import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { transformSync } from 'esbuild';
import { commandFor } from '../harness/runner/compile.js';
import { countsIn } from '../harness/runner/counts.js';
import { ROOT } from '../harness/tools.js';

const folder = mkdtempSync(join(tmpdir(), 'soloist-runner-'));
after(() => rmSync(folder, { recursive: true }));
const reporter = join(folder, 'counts.mjs');
const source = readFileSync(join(ROOT, 'test/harness/runner/counts.ts'), 'utf8');
writeFileSync(reporter, transformSync(source, { loader: 'ts' }).code);

const CASES: [what: string, body: string, passed: number, failed: number, report: RegExp][] = [
  [
    'tests in a suite',
    `describe('s', () => { test('a'); test('b', () => assert.fail('why')); });`,
    1,
    1,
    /why/,
  ],
  ['an empty file', '', 0, 1, /holds no test/],
  ['a crash while loading', `throw new Error('broken');`, 0, 1, /broken/],
  ['a wrong exit code after a pass', `test('a'); process.on('exit', () => process.exit(3));`, 1, 1, /failed/],
  [
    'a hook that throws',
    `describe('s', () => { test('a'); after(() => assert.fail('hook')); });`,
    1,
    1,
    /hook/,
  ],
  ['an exit in the middle', `test('a'); test('b', () => process.exit(0));`, 0, 1, /ended before/],
  [
    'an error after its test',
    `test('a', () => void setTimeout(() => assert.fail('late'), 50));`,
    1,
    1,
    /late/,
  ],
  ['a test that never ends', `test('a'); test('b', () => new Promise(() => {}));`, 1, 1, /✖ b /],
  ['a skipped test', `test('a'); test('b', { skip: true });`, 1, 1, /"b" is skipped/],
];

for (const [what, body, passed, failed, report] of CASES) {
  test(`the runner counts ${what}`, () => {
    const file = join(folder, 'case.mjs');
    writeFileSync(
      file,
      `import assert from 'node:assert'; import { after, describe, test } from 'node:test'; ${body}`,
    );
    // With this variable, node:test takes itself to be under `--test`, and calls no reporter.
    const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
    const [node, ...args] = commandFor(file, reporter);
    const { status, stdout, stderr } = spawnSync(node!, args, { env, encoding: 'utf8' });
    const { fault, ...counts } = countsIn(stdout, status);
    assert.deepEqual(counts, { passed, failed }, stdout + stderr);
    assert.match(stdout + stderr + fault, report);
  });
}
