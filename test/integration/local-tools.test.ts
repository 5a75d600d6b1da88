import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { scratchDir } from '../../infra/local/cache.js';
import { eventually, ROOT, Soloist } from '../harness/index.js';

/** Installs a small package that the other toolsets have brought into micromamba's own cache. */
async function installer(t: TestContext) {
  const cache = await scratchDir('tests/cache-', 0o700);
  t.after(() => cache.remove());
  const script = `
    const { install } = await import('./infra/local/tools.ts');
    console.log(await install({ name: 'small', packages: ['tzdata'] }));`;
  const argv = [process.execPath, '--import=tsx', '--input-type=module', '--eval', script];
  return {
    start: () => Soloist.spawn(argv, { cwd: ROOT, env: { ...process.env, SOLOIST_CACHE_DIR: cache.path } }),
    entries: () => readdirSync(join(cache.path, 'tools')),
  };
}

test('an interrupted installation leaves nothing, two at once leave one, and a later one fetches nothing', async (t) => {
  const { start, entries } = await installer(t);
  const interrupted = await start();
  await interrupted.until(() => interrupted.stderr.includes('Fetching'));
  await interrupted.stop('SIGKILL');
  await eventually(() => assert.deepEqual(entries(), []));

  const both = [await start(), await start()];
  for (const attempt of both) assert.equal(await attempt.exit(), 0, attempt.stderr);
  assert.equal(both[0]!.stdout, both[1]!.stdout);
  assert.ok(existsSync(join(both[0]!.stdout.trim(), 'share/zoneinfo/UTC')));
  assert.equal(entries().length, 2, 'one folder and its link');

  const later = await start();
  await later.exit();
  assert.deepEqual([later.stdout, later.stderr], [both[0]!.stdout, '']);
});
