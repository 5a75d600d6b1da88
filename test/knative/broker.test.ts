// One deployment with a Broker, and Knative's default timings. The times that it prints are figures, not limits.
import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { conditionOf, type Obj } from '../harness/api.js';
import { eventually } from '../harness/eventually.js';
import { podOf } from '../harness/rendered.js';
import { givenCluster } from './harness/cluster.js';
import { Deployed, PATIENT } from './harness/deployed.js';

const REQUEST_TIMEOUT_S = 15;
const SINK_BINDING = { apiVersion: 'sources.knative.dev/v1', kind: 'SinkBinding' };
const TRIGGER = { apiVersion: 'eventing.knative.dev/v1', kind: 'Trigger' };

const cluster = await givenCluster();

/** A rendered function gives a run nearly ten minutes before it answers 202. */
function shortenRequests(object: Obj): void {
  if (object.kind === 'Service' && object.metadata.name === 'op-long')
    podOf(object).spec.containers[0].args.push(`--request-timeout=${REQUEST_TIMEOUT_S}s`);
}

async function timed<T>(t: TestContext, what: string, work: () => Promise<T>): Promise<T> {
  const start = Date.now();
  const result = await work();
  t.diagnostic(`${what}: ${((Date.now() - start) / 1000).toFixed(1)} s`);
  return result;
}

function numbered(stem: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${stem}-${index}`);
}

test('through a Broker', async (suite) => {
  const operator = await Deployed.prepare(cluster, suite, {
    Single: {},
    Wide: { concurrency: 4, maxScale: 3 },
    Long: { maxScale: 2 },
    Batch: { execution: 'job' },
  });
  const { api, pods } = operator;
  const reconcile = async (t: TestContext, kind: string, ...names: string[]) => {
    await Promise.all(names.map((name) => operator.create(t, kind, name)));
    return operator.succeed(kind, ...names);
  };
  await operator.apply(['--env=RELEASE=1'], shortenRequests);

  await suite.test('the source starts with no restart', async () => {
    await eventually(() => pods.running('source').length === 1);
    assert.deepEqual(pods.restarted(), []);
  });

  await suite.test('a JobSink runs one event as one Job', async (t) => {
    const [child] = await timed(t, 'as a Job', () => reconcile(t, 'Batch', 'batch'));
    await eventually(async () => (await api.list('Job')).every((job) => conditionOf(job, 'Complete')));
    assert.deepEqual(
      pods.of('job').map(({ name }) => name),
      [child!.pod],
    );
    await operator.assertRanOnce('batch');
  });

  await suite.test(
    'concurrency 4 is four runs at once in one instance, each with its own /tmp',
    async (t) => {
      const names = numbered('four', 4);
      const hosts = await Promise.all(names.map((name) => operator.hold(t, 'Wide', name)));
      assert.equal(new Set(hosts).size, 1);
      await Promise.all(names.map((name) => operator.release(name)));
      await operator.succeed('Wide', ...names);
      await operator.assertRanOnce(...names);
    },
  );

  await suite.test('a run that outlasts its request holds up no other resource', async (t) => {
    const busy = await operator.hold(t, 'Long', 'long');
    await sleep((REQUEST_TIMEOUT_S + 1) * 1000);
    const [first] = await timed(t, 'a short run beside it', () => reconcile(t, 'Long', 'short'));
    const more = await timed(t, 'three more', () => reconcile(t, 'Long', ...numbered('short', 3)));
    assert.ok([first!, ...more].every(({ pod }) => pod !== busy));
    // Else Knative had taken the instance away, and any event would have started another.
    assert.ok(pods.running('op-long').some(({ name }) => name === busy));
    await operator.release('long');
    assert.equal((await operator.succeed('Long', 'long'))[0]!.pod, busy);
    await operator.assertRanOnce('long', 'short', ...numbered('short', 3));
  });

  await suite.test('one event starts one Pod from zero, and the Service goes back to zero', async (t) => {
    const atZero = () => eventually(() => pods.running('op-single').length === 0, PATIENT);
    await atZero();
    const before = pods.of('op-single').length;
    const [cold] = await timed(t, 'from zero to Successful', () => reconcile(t, 'Single', 'cold'));
    const [warm] = await timed(t, 'warm', () => reconcile(t, 'Single', 'warm'));
    assert.equal(warm!.pod, cold!.pod);
    await timed(t, 'back to zero', atZero);
    assert.equal(pods.of('op-single').length - before, 1);
    await operator.assertRanOnce('cold', 'warm');
  });

  await suite.test('a burst of 60 is one run each, and every owner is right', async (t) => {
    const names = numbered('burst', 60);
    t.diagnostic(`instances at the start: ${pods.running('op-wide').length}`);
    const children = await timed(t, '60 resources', () => reconcile(t, 'Wide', ...names));
    t.diagnostic(`instances that ran them: ${new Set(children.map(({ pod }) => pod)).size}`);
    await operator.assertRanOnce(...names);
  });

  await suite.test('a new revision lets a run conclude, and then runs the resource once more', async (t) => {
    const old = await operator.hold(t, 'Single', 'rolled');
    await operator.apply(['--env=RELEASE=2'], shortenRequests);
    assert.equal((await reconcile(t, 'Single', 'fresh'))[0]!.release, 'v2');
    await eventually(() => pods.running('op-single').every(({ name }) => name !== old), PATIENT);
    await operator.release('rolled');
    await eventually(async () => (await api.get('ConfigMap', 'rolled')).data.release === 'v2', PATIENT);
    const [first, second, ...more] = await operator.runsOf('rolled');
    assert.deepEqual([first!.outcome, second!.outcome, more], ['succeeded', 'succeeded', []]);
    assert.ok(first!.startedAt + first!.durationMs <= second!.startedAt);
  });

  await suite.test("a Trigger can filter on the SinkBinding's ceOverrides", async (t) => {
    const team = { team: 'café 100%' };
    await api.patch(TRIGGER, 'op-single', { spec: { filter: { attributes: team } } });
    await api.patch(SINK_BINDING, 'op-source', { spec: { ceOverrides: { extensions: team } } });
    await eventually(async () =>
      JSON.stringify((await api.get('Deployment', 'op-source')).spec).includes('100%'),
    );
    await operator.sourceRolledOut();
    await reconcile(t, 'Single', 'filtered');
  });

  await suite.test('no container has restarted', () => assert.deepEqual(pods.restarted(), []));
});
