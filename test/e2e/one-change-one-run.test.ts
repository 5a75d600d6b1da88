import assert from 'node:assert/strict';
import { test } from 'node:test';
import { conditionOf, eventually, ownersOf, sharedCluster, tell, type Operator } from '../harness/index.js';

const cluster = await sharedCluster();

const SECRET_WITH_THE_TIME = `
  - k8s:
      definition:
        apiVersion: v1
        kind: Secret
        metadata: {name: clock, namespace: %NAMESPACE%}
        stringData: {time: "at {{ now().isoformat() }}"}
`;

/** Waits until the Deployment controller has made the Pods and written the Deployment's status. */
function rolledOut(operator: Operator, name: string, replicas: number) {
  return eventually(async () => {
    const { status, metadata } = await operator.api.get('Deployment', name);
    return status.replicas === replicas && status.observedGeneration === metadata.generation;
  });
}

test('the memcached example', async (t) => {
  const operator = await cluster.operator(t, { from: 'examples/memcached' });
  const { api } = operator;
  const soloist = await operator.start();

  await t.test('a new resource is one run, with the Deployment controller at work', async () => {
    await operator.kubectl(['apply', '-f', `${operator.dir}/sample.yaml`]);
    await rolledOut(operator, 'sample', 2);
    assert.equal((await soloist.exactly(1))[0]!.outcome, 'succeeded');
    assert.equal(conditionOf(await operator.get('sample'), 'Successful')?.status, 'True');
    const children = { Deployment: 'sample', Secret: 'sample-auth', ConfigMap: 'sample-settings' };
    for (const [kind, name] of Object.entries(children)) {
      assert.deepEqual(ownersOf(await api.get(kind, name)), ['Memcached/sample']);
    }
    assert.deepEqual((await api.get('ConfigMap', 'sample-settings')).data, { MEMORY: '128' });
  });

  await t.test('editing a child costs one run, which repairs it', async () => {
    await api.patch('Deployment', 'sample', { spec: { replicas: 5 } });
    await soloist.runs(2);
    await rolledOut(operator, 'sample', 2);
    assert.match((await soloist.exactly(2))[1]!.cause, /Deployment sample/);
  });

  await t.test('deleting a child costs one run, which restores it', async () => {
    await api.delete('ConfigMap', 'sample-settings');
    await soloist.exactly(3);
    const restored = await api.get('ConfigMap', 'sample-settings');
    assert.deepEqual([restored.data, ownersOf(restored)], [{ MEMORY: '128' }, ['Memcached/sample']]);
  });

  await t.test("other people's labels on a child, and the resource's status, cost none", async () => {
    await api.patch('ConfigMap', 'sample-settings', { metadata: { labels: { team: 'blue' } } });
    await operator.patch('sample/status', { status: { note: 'mine' } });
    await soloist.exactly(3);
  });

  await t.test("editing the resource costs one, and other people's status survives it", async () => {
    await operator.patch('sample', { spec: { size: 3 } });
    await rolledOut(operator, 'sample', 3);
    await soloist.exactly(4);
    assert.equal((await operator.get('sample')).status.note, 'mine');
  });
});

test('a blacklisted Secret that is rotated just after its creation stays rotated', async (t) => {
  const operator = await cluster.operator(t, {
    tasks: SECRET_WITH_THE_TIME,
    watch: { blacklist: [{ group: '', version: 'v1', kind: 'Secret' }] },
  });
  const soloist = await operator.start();
  await operator.create('a');
  const rotated = await eventually(() =>
    operator.api.patch('Secret', 'clock', { stringData: { time: 'rotated' } }),
  );
  await soloist.exactly(1);
  const secret = await operator.api.get('Secret', 'clock');
  assert.deepEqual([secret.data, ownersOf(secret)], [rotated.data, ['Widget/a']]);
});

test("a Secret that holds the time, and a Deployment's changing status, cause no second run", async (t) => {
  const operator = await cluster.operator(t, {
    tasks: `${SECRET_WITH_THE_TIME}
  - k8s:
      definition:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: %NAMESPACE%}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: web, image: web}]}
`,
  });
  const soloist = await operator.start();
  await operator.create('a');
  await soloist.runs(1);
  await rolledOut(operator, 'web', 1);
  const [pod] = await operator.api.list('Pod');
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
  await operator.api.patch('Pod', `${pod!.metadata.name}/status`, { status });
  await eventually(async () => (await operator.api.get('Deployment', 'web')).status.readyReplicas === 1);
  await soloist.exactly(1);

  // This run changes the Secret, where the first created it.
  await operator.patch('a', { spec: { again: true } });
  await soloist.exactly(2);
});

test('ten edits during a run cost one more run, which sees the last', async (t) => {
  const operator = await cluster.operator(t, { tasks: tell('seen', "{'edit': edit}") });
  const soloist = await operator.start();
  operator.witness.hold('seen');
  await operator.create('a', { edit: 'none' });
  await operator.witness.call('seen');
  for (let edit = 1; edit <= 10; edit++) await operator.patch('a', { spec: { edit: `number ${edit}` } });
  operator.witness.release('seen');
  await soloist.exactly(2);
  assert.deepEqual(
    operator.witness.calls('seen').map(({ body }) => body.edit),
    ['none', 'number 10'],
  );
});

test('the optimization example deletes its resource once the Job is complete', async (t) => {
  const operator = await cluster.operator(t, {
    from: 'examples/optimization',
    files: {
      // Without the period, only the end of the Job can cause the second run.
      'watches.yaml': [
        { group: '%GROUP%', version: 'v1alpha1', kind: 'Optimization', playbook: 'playbook.yml' },
      ],
    },
  });
  const soloist = await operator.start(['run', '--isolation=namespaces']);
  await operator.kubectl(['apply', '-f', `${operator.dir}/sample.yaml`]);
  await soloist.exactly(1);
  assert.deepEqual(ownersOf(await operator.api.get('Job', 'sample')), ['Optimization/sample']);

  const pod = await eventually(async () => (await operator.api.list('Pod'))[0] ?? null);
  await operator.api.patch('Pod', `${pod.metadata.name}/status`, { status: { phase: 'Succeeded' } });
  await soloist.exactly(2);
  assert.equal(await operator.api.find(operator, 'sample'), null);
  assert.deepEqual(
    soloist.logs.filter(({ level }) => level === 'error' || level >= 50),
    [],
  );
  await eventually(async () => (await operator.records()).length === 0);
});
