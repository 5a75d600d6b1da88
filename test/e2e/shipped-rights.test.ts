import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  accessAs,
  commandFor,
  createAccount,
  eventually,
  manifest,
  ownersOf,
  sharedCluster,
  type Operator,
  type Rule,
} from '../harness/index.js';
import { complaints, show, shown, succeeded } from '../harness/shown.js';

const cluster = await sharedCluster();
const VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];

function rulesOf({ group }: Operator): Rule[] {
  return [
    { apiGroups: [group], resources: ['widgets', 'widgets/status'], verbs: VERBS },
    { apiGroups: [''], resources: ['configmaps'], verbs: VERBS },
  ];
}

/** In a mount namespace of its own, where only /tmp can be written. */
function onReadOnlyRoot(): string[] {
  const script = `
    mount --rbind /tmp /tmp
    for dir in "$HOME" "$PWD" /var/tmp; do mount --bind "$dir" "$dir"; mount -o remount,bind,ro "$dir"; done
    mount -o remount,bind,ro /
    cd "$PWD"
    exec "$@"`;
  return ['unshare', '--map-root-user', '--mount', 'sh', '-ec', script, 'sh', ...commandFor(undefined, '')];
}

for (const isolation of ['namespaces', 'exclusive']) {
  test(`rights in one namespace, none on Leases or Events, and a read-only root: ${isolation}`, async (t) => {
    const operator = await cluster.operator(t, {
      tasks: `
        - k8s_info: {kind: Secret, name: door-key, namespace: %NAMESPACE%}
          register: key
        - k8s: {namespace: %NAMESPACE%, template: child.j2}
        - {shell: 'for dir in . /etc /tmp; do test -w $dir && echo $dir; done; true', register: writable}
        ${show('writable', 'writable.stdout_lines')}
      `,
      files: {
        'child.j2': `
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: child}
          data: {length: "{{ key.resources[0].data.key | b64decode | length }}"}
        `,
      },
    });
    const { api, namespace } = operator;
    await api.create(manifest('Secret', 'door-key', { stringData: { key: 'open sesame' } }));
    const getKey = { apiGroups: [''], resources: ['secrets'], resourceNames: ['door-key'], verbs: ['get'] };
    const fixed = `/tmp/${namespace}-ansible`;
    const soloist = await operator.start(['run', `--isolation=${isolation}`], {
      rights: { rules: [...rulesOf(operator), getKey] },
      command: onReadOnlyRoot(),
      env: { WATCH_NAMESPACE: namespace, ANSIBLE_LOCAL_TEMP: fixed, ANSIBLE_REMOTE_TEMP: fixed },
    });
    await operator.create('a');
    await succeeded(soloist);
    assert.deepEqual(shown(soloist, 'writable'), [['/tmp']]);
    const child = await api.get('ConfigMap', 'child');
    assert.deepEqual([child.data.length, ownersOf(child)], ['11', ['Widget/a']]);
    await soloist.exactly(1);

    const warnings = complaints(soloist).filter((message) => !message.startsWith('Isolation'));
    assert.equal(warnings.length, 1, warnings.join('\n'));
    assert.match(warnings[0]!, /in memory.*restart.*Role.*leases/);
    const requests = await operator.audit();
    assert.deepEqual(
      requests.filter(({ responseStatus }) => responseStatus?.code === 403),
      [],
    );
    const onSecrets = requests.filter(({ objectRef }) => objectRef?.resource === 'secrets');
    assert.deepEqual([...new Set(onSecrets.map(({ verb }) => verb))], ['get']);
  });
}

test('rights in several namespaces, with a child in the other one', async (t) => {
  const operator = await cluster.operator(t, {
    watch: { watchClusterScopedResources: true },
    tasks: `
      - {fail: {}, when: fails | default(false)}
      - k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ child }}", namespace: %NAMESPACE%-south}}}
    `,
  });
  const { api, namespace: north, group } = operator;
  const south = api.in(await operator.addNamespace('south'));
  const unwatched = api.in(await operator.addNamespace('west'));
  await createAccount(south, 'granter', { rules: rulesOf(operator) });
  await createAccount(api, 'both', { rules: rulesOf(operator) });
  const subjects = [{ kind: 'ServiceAccount', name: 'both', namespace: north }];
  await south.patch('RoleBinding', `${south.namespace}-granter`, { subjects });
  const access = await accessAs(api, 'both');

  const refused = await operator.exec(['run'], { access });
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /may not .*widgets across the cluster.*WATCH_NAMESPACE/);

  const soloist = await operator.start(['run'], {
    access,
    env: { WATCH_NAMESPACE: `${north}, ${south.namespace}` },
  });
  await unwatched.create(manifest(operator, 'unwatched', { spec: {} }));
  await south.create(manifest(operator, 'near', { spec: { child: 'near' } }));
  await operator.create('far', { child: 'far' });
  await succeeded(soloist, 2);
  assert.deepEqual(ownersOf(await south.get('ConfigMap', 'near')), ['Widget/near']);
  const { metadata } = await south.get('ConfigMap', 'far');
  assert.equal(metadata.ownerReferences, undefined);
  assert.deepEqual(metadata.annotations, {
    'operator-sdk/primary-resource': `${north}/far`,
    'operator-sdk/primary-resource-type': `Widget.${group}`,
  });

  await south.delete('ConfigMap', 'far');
  await succeeded(soloist, 2, 'far');
  await soloist.exactly(3);
  assert.ok(await south.find('ConfigMap', 'far'));

  await operator.create('failing', { fails: true });
  await operator.reaches('failing', 'Failure');
  await soloist.runs(2, 'failing');
  await eventually(() => soloist.logs.filter(({ msg }) => /Events were not written/.test(msg)).length === 1);
});

test('a watched kind and a child that may be listed and watched, but not got', async (t) => {
  const operator = await cluster.operator(t, {
    files: {
      'watches.yaml': [
        {
          version: 'v1',
          kind: 'Secret',
          playbook: 'playbook.yml',
          selector: { matchLabels: { ours: 'yes' } },
        },
      ],
    },
    tasks: '- command: kubectl create configmap child\n',
  });
  const { api, namespace } = operator;
  const rules = [
    { apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: ['list', 'watch', 'create'] },
    { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: VERBS },
  ];
  const soloist = await operator.start(['run'], { rights: { rules }, env: { WATCH_NAMESPACE: namespace } });
  await api.create(manifest('Secret', 'a', { metadata: { labels: { ours: 'yes' } } }));
  await succeeded(soloist);
  assert.deepEqual(ownersOf(await api.get('ConfigMap', 'child')), ['Secret/a']);

  await api.delete('ConfigMap', 'child');
  await succeeded(soloist, 2);
  assert.equal(soloist.finished()[1]!.cause, 'ConfigMap child: deleted');
  await api.delete('Secret', 'a');
  await eventually(async () => (await operator.records()).length === 0);
});
