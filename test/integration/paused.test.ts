// What would take minutes of waiting, against the real API server but on a paused clock.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { request } from 'undici';
import { emptyOutcome, failedOutcome, type Call, type Handler } from '../../functions/reconcile/handler.js';
import { sweepLogs } from '../../functions/reconcile/logs/sweeper.js';
import { Election } from '../../functions/source/leader.js';
import { inProcess } from '../harness/in-process.js';
import { conditionOf, eventually, manifest, ownersOf, sharedCluster } from '../harness/index.js';
import { runLogsOf } from '../harness/shown.js';

const cluster = await sharedCluster();

/** Works until it is stopped. */
function dawdler(): Handler & { calls: Call[] } {
  const calls: Call[] = [];
  return {
    calls,
    handle: (call, signal) => (calls.push(call), once(signal, 'abort').then(() => failedOutcome('stopped'))),
  };
}

test('a handler that is not Ansible gets the proxy, the owner, the conditions and the record', async (t) => {
  const operator = await cluster.operator(t);
  const { send } = inProcess(t, operator, {
    async handle({ resource, cluster: { kubeconfig } }) {
      const { server } = JSON.parse(kubeconfig).clusters[0].cluster;
      const { statusCode, body } = await request(
        `${server}/api/v1/namespaces/${operator.namespace}/configmaps`,
        {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(manifest('ConfigMap', resource.metadata.name)),
        },
      );
      return statusCode === 201 ? emptyOutcome() : failedOutcome(await body.text());
    },
  });
  await operator.create('a');
  assert.equal((await send('a')).outcome, 'succeeded');
  assert.deepEqual(ownersOf(await operator.api.get('ConfigMap', 'a')), ['Widget/a']);
  await operator.reaches('a', 'Successful');
  assert.equal((await send('a', { ifDue: true })).outcome, 'unchanged');
  await operator.api.delete('ConfigMap', 'a');
  assert.equal((await send('a', { ifDue: true })).outcome, 'succeeded');
});

test('a run keeps its lock for as long as it lasts, and ends at its time-out', async (t) => {
  const operator = await cluster.operator(t, { watch: { soloist: { timeout: '2m' } } });
  const handler = dawdler();
  const { send, clock } = inProcess(t, operator, handler);
  const other = inProcess(t, operator, undefined, clock);
  await operator.create('a');
  const answer = send('a');
  await eventually(() => handler.calls.length === 1);
  for (let elapsed = 4000; elapsed < 120_000; elapsed += 4000) {
    await clock.advance(4000);
    await eventually(() => clock.pending.includes(4000));
    assert.equal((await other.send('a')).status, 429);
  }
  await clock.advance(4000);
  assert.equal((await answer).outcome, 'failed');
  assert.match(conditionOf(await operator.get('a'), 'Failure')!.message, /timed out after 2m/);
  assert.equal((await other.send('a')).outcome, 'succeeded');
});

test('a drain ends its runs when the grace is over, and not before', async (t) => {
  const operator = await cluster.operator(t);
  const handler = dawdler();
  const { send, clock, reconciler } = inProcess(t, operator, handler);
  await operator.create('a');
  const answer = send('a');
  await eventually(() => handler.calls.length === 1);
  const drained = reconciler.drain(3000);
  await clock.advance(2999);
  assert.ok((await operator.records())[0]!.lease.spec.holderIdentity);
  await clock.advance(1);
  await drained;
  assert.match((await answer).message, /shut down during the run/);
});

test('a function removes the logs of a deleted resource, though no event tells it', async (t) => {
  const operator = await cluster.operator(t);
  const { instance, send, clock, logsDir } = inProcess(t, operator);
  const abort = new AbortController();
  t.after(() => abort.abort());
  sweepLogs(instance, instance.runLogs, abort.signal);
  for (const name of ['goes', 'stays']) {
    await operator.create(name);
    assert.equal((await send(name)).outcome, 'succeeded');
    assert.equal(runLogsOf(logsDir, name).length, 1);
  }
  await operator.delete('goes');
  await clock.advance(30_000);
  await eventually(() => clock.pending.includes(30_000));
  assert.deepEqual(runLogsOf(logsDir, 'goes'), []);
  assert.equal(runLogsOf(logsDir, 'stays').length, 1);
});

test('a silent leader is replaced when its lease has run out, and not before', async (t) => {
  const operator = await cluster.operator(t);
  const seen: string[] = [];
  const [first, second] = ['first', 'second'].map((name) => {
    const { instance, clock } = inProcess(t, operator);
    const attempted = () => eventually(() => clock.pending.includes(2000));
    const stand = () => {
      new Election(instance.connection.kube, {
        namespace: operator.namespace,
        name: 'shop',
        leaseMs: 15_000,
        renewDeadlineMs: 10_000,
        log: instance.log,
        elected: () => seen.push(`${name} elected`),
        deposed: () => seen.push(`${name} deposed`),
      });
      return attempted();
    };
    return { clock, stand, step: () => clock.advance(2000).then(attempted) };
  });
  await first!.stand();
  await second!.stand();
  for (let step = 0; step < 7; step++) await second!.step();
  assert.deepEqual(seen, ['first elected']);
  await second!.step();
  await first!.step();
  assert.deepEqual(seen, ['first elected', 'second elected', 'first deposed']);
});
