import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { eventually } from '../harness/index.js';
import { sharedNode } from './harness/node.js';
import { parseLog } from './harness/operators.js';
import { installProbe, ProbeOperator, type Deployed } from './harness/probe.js';

const node = await sharedNode();
await installProbe(node);

/** Starts a rolling update while `long` is being run. No test could sit out the old Pod's Lease. */
async function rollOutDuringRun(t: TestContext, { args = [], ...options }: Deployed) {
  const operator = await ProbeOperator.deploy(node, t, {
    ...options,
    args: ['--leader-elect-lease-duration=1h', '--leader-elect-renew-deadline=10m', ...args],
    places: ['/tmp'],
  });
  const old = await operator.ready();
  await operator.create('long');
  await operator.written('long');
  const { whole } = await operator.pods.follow(old);
  await operator.pods.kubectl(['rollout', 'restart', 'deployment/manager']);
  const next = await operator.ready(old);
  return {
    operator,
    old,
    next,
    podsThatRan: (name: string) => operator.runs(name).map(({ body }) => body.pod),
    /** Resolves when the old Pod has ended. */
    oldOutcomes: async () =>
      parseLog(await whole)
        .filter(({ msg }) => msg === 'run finished')
        .map(({ name, outcome }) => `${name} ${outcome}`),
  };
}

test('the next Pod takes over while the old one finishes its run', async (t) => {
  const { operator, old, next, podsThatRan, oldOutcomes } = await rollOutDuringRun(t, {
    args: ['--graceful-shutdown-timeout=10m'],
    graceSeconds: 600,
  });
  await eventually(async () => (await operator.log(next)).some(({ msg }) => msg === 'became leader'));
  await operator.create('other');
  (await operator.written('other')).release();
  await operator.keptToItself('other');

  operator.witness.release('written');
  await operator.keptToItself('long');
  assert.deepEqual(await oldOutcomes(), ['long succeeded']);
  assert.deepEqual([podsThatRan('long'), podsThatRan('other')], [[old], [next]]);
});

test('with 10 s to stop, the old Pod ends its run in time, and the next one repeats it', async (t) => {
  const { operator, old, next, podsThatRan, oldOutcomes } = await rollOutDuringRun(t, { graceSeconds: 10 });
  // A run is logged as interrupted once its lock is free.
  assert.deepEqual(await oldOutcomes(), ['long interrupted']);
  (await operator.written('long', 2)).release();
  await operator.keptToItself('long');
  assert.deepEqual(podsThatRan('long'), [old, next]);
});

test('a Pod that may not read its own deadline is killed, and its run is repeated all the same', async (t) => {
  const { operator, old, next, podsThatRan, oldOutcomes } = await rollOutDuringRun(t, {
    graceSeconds: 10,
    mayGetPods: false,
  });
  assert.deepEqual(await oldOutcomes(), []);
  (await operator.written('long', 2)).release();
  await operator.keptToItself('long');
  assert.deepEqual(podsThatRan('long'), [old, next]);
});
