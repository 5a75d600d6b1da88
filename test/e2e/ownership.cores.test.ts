import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, manifest, ownersOf, sharedCluster, type Obj } from '../harness/index.js';
import { testOnOneCore } from '../harness/one-core.js';

const cluster = await sharedCluster();

function assertAnnotated(object: Obj, owner: string, type: string) {
  assert.deepEqual(ownersOf(object), []);
  assert.equal(object.metadata.annotations?.['operator-sdk/primary-resource'], owner);
  assert.equal(object.metadata.annotations?.['operator-sdk/primary-resource-type'], type);
}

test("a playbook that names its own resource as a Service's owner gets it listed once", async (t) => {
  const service = (name: string, how: string) => `
  - k8s:
      ${how}
      definition:
        apiVersion: v1
        kind: Service
        metadata:
          name: ${name}
          namespace: %NAMESPACE%
          labels: {round: "r{{ round }}"}
          ownerReferences:
            - {apiVersion: %GROUP%/v1, kind: Widget, name: a, uid: "{{ own_uid }}", controller: true}
        spec: {clusterIP: None, ports: [{port: 80}]}`;
  const ways = {
    patched: 'state: present',
    applied: 'apply: true',
    replaced: 'force: true',
    'server-side': 'apply: true\n      server_side_apply: {field_manager: playbook}',
  };
  const operator = await cluster.operator(t, {
    tasks: `
  - set_fact: {own_uid: "{{ _%NAMESPACE%_example_com_widget.metadata.uid }}"}
${Object.entries(ways)
  .map(([name, how]) => service(name, how))
  .join('')}`,
  });
  const soloist = await operator.start();
  const { metadata } = await operator.create('a', { round: 1 });
  for (const round of [1, 2, 3]) {
    await operator.patch('a', { spec: { round } });
    assert.equal((await soloist.runs(round)).at(-1)!.outcome, 'succeeded');
    for (const name of Object.keys(ways)) {
      const { labels, ownerReferences } = (await operator.api.get('Service', name)).metadata;
      assert.equal(labels?.round, `r${round}`);
      assert.deepEqual(ownerReferences, [
        { apiVersion: operator.apiVersion, kind: 'Widget', name: 'a', uid: metadata.uid, controller: true },
      ]);
    }
  }
});

test('a replaced child keeps its owner, and a disowned one stays unowned', async (t) => {
  const put = (name: string, value: string) =>
    `- k8s: {force: true, definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}, namespace: %NAMESPACE%}, data: {value: ${value}}}}`;
  const operator = await cluster.operator(t, {
    tasks: `
      ${put('owned', 'first')}
      ${put('owned', 'second')}
      ${put('disowned', 'first')}
      - k8s:
          definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: disowned, namespace: %NAMESPACE%, ownerReferences: null}}
      ${put('disowned', 'second')}
      ${put('foreign', 'second')}
    `,
  });
  const { api } = operator;
  await api.create(manifest('ConfigMap', 'foreign'));
  const soloist = await operator.start();
  await operator.create('a');
  await soloist.exactly(1);
  const state = async () =>
    (await api.list('ConfigMap')).map((map) => [map.metadata.name, map.data.value, ...ownersOf(map)]);
  const unowned = [
    ['disowned', 'second'],
    ['foreign', 'second'],
  ];
  assert.deepEqual(await state(), [...unowned, ['owned', 'second', 'Widget/a']]);

  await operator.delete('a');
  await eventually(async () => assert.deepEqual(await state(), unowned));
});

testOnOneCore('what kubectl creates is owned, or annotated where an owner cannot be', async (t) => {
  const operator = await cluster.operator(t, {
    files: { 'secret.json': JSON.stringify(manifest('Secret', 'release', { stringData: { key: 'value' } })) },
    tasks: `
      - shell: |
          set -e
          kubectl create --raw /api/v1/namespaces/%NAMESPACE%/secrets -f {{ playbook_dir }}/secret.json
          kubectl create --raw /api/v1/namespaces/%NAMESPACE%-south/secrets -f {{ playbook_dir }}/secret.json
          kubectl -n %NAMESPACE% create configmap pebble --from-literal=colour=grün --from-literal=empty=
          kubectl -n %NAMESPACE%-south create configmap pebble --from-literal=colour=grün
    `,
  });
  const south = operator.api.in(await operator.addNamespace('south'));
  const soloist = await operator.start();
  await operator.create('a');
  assert.equal((await soloist.runs(1))[0]!.outcome, 'succeeded');
  const marks = [`${operator.namespace}/a`, `Widget.${operator.group}`] as const;

  await t.test('a Secret whose namespace is only in the URL', async () => {
    const secret = await operator.api.get('Secret', 'release');
    assert.deepEqual([ownersOf(secret), secret.metadata.annotations], [['Widget/a'], undefined]);
    assertAnnotated(await south.get('Secret', 'release'), ...marks);
  });

  await t.test('a ConfigMap that is sent as protobuf', async () => {
    const pebble = await operator.api.get('ConfigMap', 'pebble');
    assert.deepEqual([ownersOf(pebble), pebble.data], [['Widget/a'], { colour: 'grün', empty: '' }]);
    assertAnnotated(await south.get('ConfigMap', 'pebble'), ...marks);
  });
});

testOnOneCore('a resource that its playbook labels never owns itself, and does not run again', async (t) => {
  const own = 'apiVersion: %GROUP%/v1, kind: Widget';
  const operator = await cluster.operator(t, {
    tasks: `
      - k8s:
          definition: {${own}, metadata: {name: a, namespace: %NAMESPACE%, labels: {patched: "yes"}}}
      - k8s_info: {api_version: %GROUP%/v1, kind: Widget, name: a, namespace: %NAMESPACE%}
        register: live
      - k8s:
          force: true
          definition: "{{ live.resources[0] | combine({'metadata': {'labels': {'replaced': 'yes'}}}, recursive=true) }}"
      - k8s:
          apply: true
          server_side_apply: {field_manager: playbook}
          definition: {${own}, metadata: {name: a, namespace: %NAMESPACE%, labels: {applied: "yes"}}}
    `,
  });
  const soloist = await operator.start();
  await operator.create('a', { size: 1 });
  assert.equal((await soloist.exactly(1))[0]!.outcome, 'succeeded');
  const resource = await operator.get('a');
  assert.deepEqual(resource.metadata.labels, { patched: 'yes', replaced: 'yes', applied: 'yes' });
  assert.deepEqual(ownersOf(resource), []);
  assert.equal(resource.metadata.annotations?.['operator-sdk/primary-resource'], undefined);
});
