// A Broker that accepts an event at once, as Kafka's does. An in-memory channel can be told to do the same.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { manifest } from '../harness/api.js';
import { eventually } from '../harness/eventually.js';
import { givenCluster } from './harness/cluster.js';
import { Deployed, PATIENT } from './harness/deployed.js';

const CHANNEL = { apiVersion: 'messaging.knative.dev/v1', kind: 'InMemoryChannel' };
const READ_METRICS =
  "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8080/metrics').read().decode())";
/** The autoscaler decides every 2 s, on the last 6 s. */
const AUTOSCALER_MS = 10_000;

const cluster = await givenCluster();

test('behind a Broker that accepts at once, one event starts one Pod', async (t) => {
  const operator = await Deployed.prepare(cluster, t, { Single: {} });
  const { api, pods } = operator;
  if (!(await api.list(CHANNEL).catch(() => false))) return t.skip('the cluster has no in-memory channels');
  // The annotation counts only on a new channel, and a Broker takes over one that has the name it would give.
  const annotations = { 'messaging.knative.dev/async-handler': 'true' };
  await api.create(manifest(CHANNEL, 'op-kne-trigger', { metadata: { annotations } }));
  await operator.apply();

  await eventually(() => pods.running('op-single').length === 0, PATIENT);
  const before = pods.of('op-single').length;
  await operator.hold(t, 'Single', 'cold');
  const source = [`--namespace=${operator.namespace}`, 'deployment/op-source'];
  const metrics = await cluster.kubectl(['exec', ...source, '--', 'python3', '-c', READ_METRICS]);
  assert.match(
    metrics,
    /^soloist_answers_total\{status="202".* 1$/m,
    'one event, accepted before its run has ended',
  );
  await operator.release('cold');
  await operator.succeed('Single', 'cold');
  await sleep(AUTOSCALER_MS);
  assert.equal(pods.of('op-single').length - before, 1);
  await operator.assertRanOnce('cold');
});
