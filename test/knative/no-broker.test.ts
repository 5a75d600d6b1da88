import assert from 'node:assert/strict';
import { test } from 'node:test';
import { givenCluster } from './harness/cluster.js';
import { Deployed } from './harness/deployed.js';

const cluster = await givenCluster();

test('with --no-broker, the source reaches a Service and a JobSink itself', async (t) => {
  const operator = await Deployed.prepare(cluster, t, { Single: {}, Batch: { execution: 'job' } });
  await operator.apply(['--no-broker']);
  for (const kind of ['Single', 'Batch']) {
    const name = kind.toLowerCase();
    await t.test(kind, async (t) => {
      await operator.create(t, kind, name);
      await operator.succeed(kind, name);
      await operator.assertRanOnce(name);
    });
  }
  assert.deepEqual(operator.pods.restarted(), []);
});
