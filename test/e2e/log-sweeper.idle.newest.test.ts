import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { eventFor, eventually, sendEvent, sharedCluster } from '../harness/index.js';
import { runLogsOf } from '../harness/shown.js';

const cluster = await sharedCluster();

test('a function removes the logs of a deleted resource, though no event tells it', async (t) => {
  const operator = await cluster.operator(t);
  const logs = join(dirname(operator.dir), 'logs');
  const soloist = await operator.start(['serve', `--run-logs-dir=${logs}`]);
  for (const name of ['goes', 'stays']) {
    await operator.create(name);
    assert.equal((await sendEvent(soloist.url, eventFor(operator, name))).outcome, 'succeeded');
    assert.equal(runLogsOf(logs, name).length, 1);
  }
  await operator.delete('goes');
  await eventually(() => assert.deepEqual(runLogsOf(logs, 'goes'), []));
  assert.equal(runLogsOf(logs, 'stays').length, 1);
});
