import assert from 'node:assert/strict';
import { test } from 'node:test';
import { conditionOf, createAccount, manifest, ownersOf, sharedCluster } from '../harness/index.js';

const cluster = await sharedCluster();

test('wakeOnRead runs just the resources that read a Secret, and wakeOnStatus counts a status', async (t) => {
  const tasks = `
    - k8s_info: {kind: Secret, namespace: "%NAMESPACE%", name: "{{ reads }}"}
    - k8s:
        definition: {apiVersion: v1, kind: ResourceQuota, metadata: {name: "{{ ansible_operator_meta.name }}", namespace: "%NAMESPACE%"}}
  `;
  const soloist = {
    wakeOnRead: [{ group: '', version: 'v1', kind: 'Secret' }],
    wakeOnStatus: [{ group: '', version: 'v1', kind: 'ResourceQuota' }],
  };
  const operator = await cluster.operator(t, { tasks, watch: { soloist } });
  await operator.api.create(manifest('Secret', 'door', { stringData: { key: 'first-key' } }));
  const running = await operator.start();
  await Promise.all([
    operator.create('a', { reads: 'door' }),
    operator.create('b', { reads: 'door' }),
    operator.create('c', { reads: 'late' }),
  ]);
  let seen = (await running.exactly(3)).length;
  const next = async (count: number) =>
    (await running.exactly((seen += count)))
      .slice(seen - count)
      .map(({ name, cause }) => `${name}: ${cause}`)
      .sort();

  await operator.api.patch('Secret', 'door', { stringData: { key: 'second-key' } });
  assert.deepEqual(await next(2), [
    'a: Secret door: data changed by tester',
    'b: Secret door: data changed by tester',
  ]);
  assert.deepEqual(ownersOf(await operator.api.get('Secret', 'door')), []);
  await operator.api.create(manifest('Secret', 'late'));
  assert.deepEqual(await next(1), ['c: Secret late: created']);
  await operator.patch('b', { spec: { reads: 'late' } });
  await next(1);
  await operator.api.delete('Secret', 'door');
  assert.deepEqual(await next(1), ['a: Secret door: deleted']);
  await operator.api.patch('ResourceQuota', 'c/status', { status: { used: { pods: '1' } } });
  assert.deepEqual(await next(1), ['c: ResourceQuota c: status changed by tester']);
});

test("with serviceAccount a run has its tenant's rights and no more, whatever headers it sends", async (t) => {
  const tasks = `
    - name: Write
      k8s:
        impersonate_user: "{{ pose_as | default(omit) }}"
        impersonate_groups: "{{ ['system:masters'] if pose_as is defined else omit }}"
        definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ ansible_operator_meta.name }}", namespace: "{{ target }}"}}
  `;
  const operator = await cluster.operator(t, {
    tasks,
    watch: { soloist: { serviceAccount: 'tenant', maxRetries: 0 } },
  });
  const elsewhere = await operator.addNamespace('other');
  await createAccount(operator.api, 'tenant', {
    rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }],
  });
  await operator.start();
  await operator.create('home', { target: operator.namespace });
  await operator.create('away', { target: elsewhere });
  await operator.create('posing', { target: elsewhere, poseAs: 'admin' });

  await operator.reaches('home', 'Successful');
  assert.deepEqual(ownersOf(await operator.api.get('ConfigMap', 'home')), ['Widget/home']);
  for (const name of ['away', 'posing']) {
    const { message } = conditionOf(await operator.reaches(name, 'Failure'), 'Failure')!;
    assert.match(message, new RegExp(`system:serviceaccount:${operator.namespace}:tenant\\W+ cannot`));
    assert.match(message, /403|Forbidden/);
    assert.equal(await operator.api.in(elsewhere).find('ConfigMap', name), null);
  }
  const byRuns = (await operator.audit()).filter(({ userAgent }) => userAgent !== 'soloist');
  assert.deepEqual(
    new Set(byRuns.map(({ impersonatedUser }) => impersonatedUser?.username)),
    new Set([`system:serviceaccount:${operator.namespace}:tenant`]),
  );
});
