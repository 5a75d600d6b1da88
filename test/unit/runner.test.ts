import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { transformSync } from 'esbuild';
import { ROOT } from '../harness/tools.js';

const folder = mkdtempSync(join(tmpdir(), 'soloist-runner-'));
after(() => rmSync(folder, { recursive: true }));
const runFile = join(folder, 'run-file.mjs');
const source = readFileSync(join(ROOT, 'test/harness/runner/run-file.ts'), 'utf8');
writeFileSync(runFile, transformSync(source, { loader: 'ts' }).code);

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
  ['a skipped test', `test('a'); test('b', { skip: true });`, 1, 1, /"b" is skipped/],
];

for (const [what, body, passed, failed, report] of CASES) {
  test(`the runner counts ${what}`, async () => {
    const file = join(folder, 'case.mjs');
    writeFileSync(
      file,
      `import assert from 'node:assert'; import { after, describe, test } from 'node:test'; ${body}`,
    );
    // With this variable, `run()` takes itself to be inside a test and runs nothing.
    const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
    const { stdout, stderr } = await promisify(execFile)(process.execPath, [runFile, file], { env });
    assert.deepEqual(JSON.parse(stdout), { passed, failed }, stderr);
    assert.match(stderr, report);
  });
}
