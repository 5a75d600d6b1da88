import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ROOT, Soloist, testPath } from '../harness/index.js';

test('the rollout demo halts two bad releases, goes back, and completes a good one', async (t) => {
  const env = { ...process.env, PATH: await testPath() };
  const demo = await Soloist.spawn([process.execPath, 'dist/infra/demo/main.js', 'rollout'], {
    cwd: ROOT,
    env,
  });
  t.after(() => demo.dispose());
  // Each stage has its own deadline.
  for (const stage of [
    'Creating',
    'misspells',
    'hasty',
    'deployed again',
    'A good release',
    'No bad release',
  ])
    await demo.until(() => demo.stdout.includes(stage), stage);
  assert.equal(await demo.exit(), 0, demo.stdout + demo.stderr);
  const ends = [...demo.stdout.matchAll(/Ran (\d+) of 12.*\n.*\): (\w+)/g)].map(
    ([, ran, state]) => `${ran} ${state}`,
  );
  assert.match(ends.join(), /^12 complete,[12] halted,[12] halted,[12] complete,12 complete$/);
});
