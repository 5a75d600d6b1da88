import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { scratchDir } from '../../infra/local/cache.js';
import { spawnTethered } from '../../infra/local/tether.js';
import { eventually, ROOT } from '../harness/index.js';

/** Makes a folder and starts a process that keeps making it, and is killed just before its nth spawn, or at the end. */
const script = (nth: number) => `
  import { subscribe } from 'node:diagnostics_channel';
  import { scratchDir } from './infra/local/cache.ts';
  import { spawnTethered } from './infra/local/tether.ts';
  const die = () => process.kill(process.pid, 'SIGKILL');
  let spawns = 0;
  subscribe('child_process', () => ++spawns === ${nth} && die());
  const { path } = await scratchDir('work-', 0o700);
  const loop = 'for i in $(seq 1500); do mkdir -p "$0/part"; sleep 0.1; done';
  await spawnTethered('sh', ['-c', loop, path], { stdio: 'ignore' });
  die();`;

function commandsWith(word: string): string {
  return spawnSync('sh', ['-c', 'cat /proc/[0-9]*/cmdline'], { encoding: 'utf8' })
    .stdout.split('\0')
    .filter((argument) => argument.includes(word))
    .join();
}

for (const nth of [1, 2, 3, 4]) {
  test(`a process that is killed at moment ${nth} of setting up leaves no folder and no process`, async (t) => {
    const cache = await scratchDir('tests/tether-', 0o700);
    t.after(() => cache.remove());
    const env = { ...process.env, SOLOIST_CACHE_DIR: cache.path };
    const argv = ['--import=tsx', '--input-type=module', '--eval', script(nth)];
    const killed = spawnSync(process.execPath, argv, { cwd: ROOT, env, encoding: 'utf8' });
    assert.equal(killed.signal, 'SIGKILL', killed.stderr);
    await eventually(() => {
      assert.equal(commandsWith(join(cache.path, 'work-')), '');
      assert.deepEqual(readdirSync(cache.path), []);
    });
  });
}

test('a tethered process is the one that was asked for, with its arguments and whole environment', async () => {
  const env = { 'WORKERS_WIDGET_MY-GROUP.IO': '$two "words"', PLAIN: 'a\nb' };
  const args = ['-p', 'JSON.stringify([process.pid, process.argv[1], process.env])', '$(text) *'];
  const { child, exited } = await spawnTethered(process.execPath, args, {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [pid, argument, seen] = JSON.parse(await text(child.stdout!));
  assert.deepEqual([await exited, pid, argument], [0, child.pid, '$(text) *']);
  for (const [name, value] of Object.entries(env)) assert.equal(seen[name], value);
});
