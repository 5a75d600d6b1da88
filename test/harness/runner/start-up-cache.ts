import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchDir } from '../../../infra/local/cache.js';
import { ROOT, testPath, type Core } from '../tools.js';

/**
 * Gives dist/ the start-up cache that an image has, until the next build. An engine in a test's own process runs from
 * the source, without one, so both ways to start are tested.
 */
export async function fillStartUpCache(cores: Iterable<Core>): Promise<void> {
  const main = join(ROOT, 'dist/functions/reconcile/ansible/python/main.py');
  const home = await scratchDir('tests/home-', 0o700);
  for (const core of cores) {
    const env = { PATH: await testPath(core), HOME: home.path, LANG: 'C.UTF-8' };
    const filling = promisify(execFile)('python3', [main, 'cache'], { cwd: home.path, env });
    filling.child.stdin!.end();
    await filling;
  }
  await home.remove();
}
