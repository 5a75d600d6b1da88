import assert from 'node:assert/strict';
import { test } from 'node:test';
import { conditionOf, eventually, manifest, sharedCluster } from '../harness/index.js';
import { show, shown, succeeded } from '../harness/shown.js';

const cluster = await sharedCluster();
const FINALIZER = 'example.com/clean-up';

test('what the Ansible Operator left is taken over in one run each, and left as it would have left it', async (t) => {
  const operator = await cluster.operator(t, {
    watch: { watchClusterScopedResources: true, finalizer: { name: FINALIZER, vars: { leaving: true } } },
    tasks: `
      - k8s:
          definition:
            - {apiVersion: v1, kind: ConfigMap, metadata: {name: near, namespace: %NAMESPACE%}, data: {a: b}}
            - {apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: %NAMESPACE%-far}, data: {a: b}}
        when: not leaving | default(false)
      ${show('leaving', 'leaving | default(false)')}
    `,
  });
  const { api, apiVersion, kind, namespace, group } = operator;
  const far = api.in(await operator.addNamespace('far'));
  const { uid } = (await operator.create('old', {}, { finalizers: [FINALIZER] })).metadata;
  const lastTransitionTime = '2024-03-01T10:00:00Z';
  const ansibleResult = {
    ok: 2,
    changed: 0,
    skipped: 0,
    failures: 0,
    completion: '2024-03-01T10:00:09.123456',
  };
  const conditions = [
    { type: 'Failure', status: 'False', reason: '', message: '' },
    {
      type: 'Running',
      status: 'True',
      reason: 'Successful',
      message: 'Awaiting next reconciliation',
      ansibleResult,
    },
    { type: 'Successful', status: 'True', reason: 'Successful', message: 'Last reconciliation succeeded' },
  ].map((condition) => ({ ...condition, lastTransitionTime }));
  await api.patch(operator, 'old/status', { status: { conditions, url: 'kept' } });
  const owned = { ownerReferences: [{ apiVersion, kind, name: 'old', uid }] };
  const annotations = {
    'operator-sdk/primary-resource': `${namespace}/old`,
    'operator-sdk/primary-resource-type': `Widget.${group}`,
  };
  const left = [
    await api.create(manifest('ConfigMap', 'near', { metadata: owned, data: { a: 'b' } })),
    await far.create(manifest('ConfigMap', 'far', { metadata: { annotations }, data: { a: 'b' } })),
  ];
  const children = () => Promise.all([api.get('ConfigMap', 'near'), far.get('ConfigMap', 'far')]);
  await operator.create('half-deleted', {}, { finalizers: [FINALIZER] });
  await operator.delete('half-deleted');
  const silentLeader = {
    holderIdentity: 'old-pod_1',
    leaseDurationSeconds: 1,
    renewTime: '2024-03-01T10:00:00.000000Z',
  };
  await api.create(manifest('Lease', 'shop', { spec: silentLeader }));

  const soloist = await operator.start(['run', '--leader-elect', '--leader-election-id=shop']);
  await succeeded(soloist, 2);
  await soloist.exactly(2);
  assert.deepEqual(await children(), left);
  assert.deepEqual(shown(soloist, 'leaving', 'half-deleted'), [true]);
  assert.equal(await api.find(operator, 'half-deleted'), null);

  await far.delete('ConfigMap', 'far');
  await succeeded(soloist, 2, 'old');
  await api.delete('ConfigMap', 'near');
  await succeeded(soloist, 3, 'old');
  assert.equal(await soloist.stop(), 0);

  // Going back: nothing of ours is on the resource or its children, and the leader's Lease is free.
  const [near, annotated] = await children();
  assert.deepEqual(
    [near.metadata.ownerReferences, near.metadata.annotations],
    [owned.ownerReferences, undefined],
  );
  assert.deepEqual(
    [annotated.metadata.ownerReferences, annotated.metadata.annotations],
    [undefined, annotations],
  );
  const resource = await operator.get('old');
  const { finalizers, labels, generation } = resource.metadata;
  assert.deepEqual(
    [finalizers, labels, resource.metadata.annotations, generation],
    [[FINALIZER], undefined, undefined, 1],
  );
  assert.equal(resource.status.url, 'kept');
  assert.equal(resource.status.conditions.length, 3);
  assert.equal(conditionOf(resource, 'Running')?.lastTransitionTime, lastTransitionTime);
  assert.equal(conditionOf(resource, 'Successful')?.status, 'True');
  assert.ok(!(await api.get('Lease', 'shop')).spec.holderIdentity);
  await operator.kubectl(['delete', 'leases', '-l', 'soloist.dev/operator']);
  await eventually(async () => (await api.list('Lease')).length === 1);
  await operator.patch('old', { metadata: { finalizers: null } });
});
