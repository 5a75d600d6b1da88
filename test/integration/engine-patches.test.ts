import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { promisify } from 'node:util';
import { ROOT, testPath, writeFiles, type Core, type Files } from '../harness/index.js';

const ENGINE = join(ROOT, 'functions/reconcile/ansible/python');

/** What engine-patches.py finds in a copy of the engine, with `changes` written over it. */
async function faults(t: TestContext, core: Core, changes: Files = {}): Promise<string[]> {
  const dir = mkdtempSync(join(tmpdir(), 'soloist-patches-'));
  t.after(() => rmSync(dir, { recursive: true }));
  cpSync(ENGINE, dir, { recursive: true });
  writeFiles(join(dir, 'soloist_engine'), changes);
  const env = { PATH: await testPath(core), HOME: dir, LANG: 'C.UTF-8' };
  const script = join(ROOT, 'test/integration/engine-patches.py');
  const { stdout } = await promisify(execFile)('python3', [script, dir], { cwd: dir, env });
  return JSON.parse(stdout);
}

for (const core of ['oldest', 'newest'] as const) {
  test(`every patch has a row, and its target is as the row says, on the ${core} core`, async (t) => {
    assert.deepEqual(await faults(t, core), []);
  });
}

test('a target that has moved or changed, and a patch without a row, are found', async (t) => {
  const table = readFileSync(join(ENGINE, 'soloist_engine/patches/table.py'), 'utf8')
    .replace('ActionBase._remote_chmod', 'ActionBase._elsewhere')
    .replace('(host, task, task_vars, play_context)', '(host, task)');
  const found = await faults(t, 'newest', {
    'patches/table.py': table,
    'stray.py': `
      import sys
      from ansible import constants

      constants.DEFAULT_FORKS = 1
      constants.DEFAULT_ROLES_PATH.append("/")
      loaded = sys.modules.get("yaml")
      loaded.load = None
      setattr(object(), "run", None)`,
  });
  assert.deepEqual(found.map((line) => line.split(': ')[0]).sort(), [
    ...['CHMOD', 'QUEUE_TASK'],
    ...['stray.py:4', 'stray.py:5', 'stray.py:7', 'stray.py:8'],
  ]);
});
