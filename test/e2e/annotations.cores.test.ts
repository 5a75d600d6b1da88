import assert from 'node:assert/strict';
import { test } from 'node:test';
import { conditionOf, eventually, manifest, ownersOf, sharedCluster } from '../harness/index.js';
import { testOnOneCore } from '../harness/one-core.js';

const cluster = await sharedCluster();

/** A task that writes one object, with further arguments of the k8s module. */
function write(kind: string, name: string, annotations: object, fields: object, how: object = {}): string {
  const definition = {
    apiVersion: 'v1',
    kind,
    metadata: { name, namespace: '%NAMESPACE%', annotations },
    ...fields,
  };
  return `- ${JSON.stringify({ name: `Write ${name}`, k8s: { definition, ...how } })}\n`;
}

const WAYS = {
  patch: {},
  merge: { merge_type: ['merge'] },
  put: { force: true },
  apply: { apply: true },
  'server-side': { apply: true, server_side_apply: { field_manager: 'play', force_conflicts: true } },
};

test('a rotated write-once Secret survives a real rerun, however it is written', async (t) => {
  const once = { 'soloist.dev/write': 'once' };
  const initial = { data: { password: btoa('initial') } };
  const file = (name: string) =>
    JSON.stringify(manifest('Secret', name, { metadata: { annotations: once }, ...initial }));
  const kubectl = (name: string, verb: string) =>
    `- ${JSON.stringify({ command: { cmd: `kubectl ${verb} --validate=false -f -`, stdin: file(name) } })}\n`;
  const jsonPatch = {
    kind: 'Secret',
    namespace: '%NAMESPACE%',
    name: 'patch',
    patch: [{ op: 'replace', path: '/data/password', value: btoa('initial') }],
  };
  const tasks = [
    ...Object.entries(WAYS).map(([name, how]) => write('Secret', name, once, initial, how)),
    `- ${JSON.stringify({ k8s_json_patch: jsonPatch })}\n`,
    kubectl('kubectl-create', 'create'),
    kubectl('kubectl-apply', 'apply'),
    kubectl('kubectl-apply', 'replace'),
  ];
  const operator = await cluster.operator(t, { tasks: tasks.join('') });
  const soloist = await operator.start();
  await operator.create('a');
  await soloist.runs(1);
  const names = [...Object.keys(WAYS), 'kubectl-create', 'kubectl-apply'];
  for (const name of names) await operator.api.patch('Secret', name, { data: { password: btoa('rotated') } });
  await soloist.exactly(1);

  await operator.patch('a', { metadata: { annotations: { 'soloist.dev/run-now': '1' } } });
  assert.deepEqual(
    (await soloist.runs(2)).map(({ outcome, cause }) => [outcome, cause]),
    [
      ['succeeded', 'first run'],
      ['succeeded', 'run-now annotation'],
    ],
  );
  for (const name of names) {
    const secret = await operator.api.get('Secret', name);
    const owners = name === 'server-side' ? [] : ['Widget/a'];
    assert.deepEqual([name, atob(secret.data.password), ownersOf(secret)], [name, 'rotated', owners]);
  }
  await operator.api.delete('Secret', 'put');
  await soloist.exactly(3);
  assert.equal(atob((await operator.api.get('Secret', 'put')).data.password), 'initial');
});

testOnOneCore('a kept claim is watched and outlives its resource; an adopted object does not', async (t) => {
  const claim = { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } };
  const adopt = { 'soloist.dev/ownership': 'adopt' };
  const tasks =
    write('PersistentVolumeClaim', 'data', { 'soloist.dev/ownership': 'keep' }, claim) +
    write('ConfigMap', 'stray', adopt, {}) +
    write('ConfigMap', 'taken', adopt, {});
  const operator = await cluster.operator(t, { tasks, watch: { selector: { matchLabels: { run: 'yes' } } } });
  const { metadata: sibling } = await operator.create('sibling');
  await operator.api.create(manifest('ConfigMap', 'stray'));
  await operator.api.create(
    manifest('ConfigMap', 'taken', {
      metadata: {
        ownerReferences: [
          { apiVersion: operator.apiVersion, kind: 'Widget', name: 'sibling', uid: sibling.uid },
        ],
      },
    }),
  );
  const soloist = await operator.start();
  await operator.create('a', {}, { labels: { run: 'yes' } });
  await soloist.runs(1);
  assert.deepEqual(ownersOf(await operator.api.get('ConfigMap', 'stray')), ['Widget/a']);
  assert.deepEqual(ownersOf(await operator.api.get('ConfigMap', 'taken')), ['Widget/sibling']);

  await operator.api.delete('PersistentVolumeClaim', 'data');
  assert.equal((await soloist.exactly(2))[1]!.cause, 'PersistentVolumeClaim data: deleted');
  const warnings = (await operator.api.list('Event')).filter(({ reason }) => reason === 'OwnedByAnother');
  assert.deepEqual(
    [warnings.length, soloist.logs.filter(({ reason }) => reason === 'OwnedByAnother').length],
    [1, 1],
  );
  assert.match(warnings[0]!.message, /Widget \S+\/a wrote ConfigMap \S+\/taken, which Widget sibling owns/);

  await operator.delete('a');
  await eventually(async () => !(await operator.api.find('ConfigMap', 'stray')));
  const { metadata } = await operator.api.get('PersistentVolumeClaim', 'data');
  assert.deepEqual([metadata.ownerReferences, metadata.deletionTimestamp], [undefined, undefined]);
});

testOnOneCore('ten resources at once all own a shared object, which goes with the last', async (t) => {
  const share = { 'soloist.dev/ownership': 'share' };
  // What each writes differs, but for the client-side apply, which then has nothing to send.
  const tasks = Object.entries(WAYS).map(([name, how]) =>
    write(
      'ConfigMap',
      name,
      share,
      { data: { by: name === 'apply' ? 'all' : '{{ ansible_operator_meta.name }}' } },
      how,
    ),
  );
  const operator = await cluster.operator(t, { tasks: tasks.join('') });
  const names = Array.from({ length: 10 }, (_, index) => `w${index}`);
  await Promise.all(names.map((name) => operator.create(name)));
  const soloist = await operator.start(['run', '--max-concurrent-reconciles=10']);
  assert.deepEqual(
    new Set((await soloist.exactly(10)).map(({ outcome }) => outcome)),
    new Set(['succeeded']),
  );
  const owners = async (name: string) => ownersOf(await operator.api.get('ConfigMap', name)).sort();
  for (const name of Object.keys(WAYS))
    assert.deepEqual([name, await owners(name)], [name, names.map((one) => `Widget/${one}`)]);

  await Promise.all(names.slice(1).map((name) => operator.delete(name)));
  for (const name of Object.keys(WAYS))
    await eventually(async () => assert.deepEqual(await owners(name), ['Widget/w0']));
  await soloist.exactly(10);
  await operator.api.patch('ConfigMap', 'patch', { data: { by: 'an outsider' } });
  assert.equal((await soloist.exactly(11)).at(-1)!.cause, 'ConfigMap patch: data changed by tester');
  await operator.delete('w0');
  for (const name of Object.keys(WAYS))
    await eventually(async () => !(await operator.api.find('ConfigMap', name)));
});

test('a misspelt value fails the task with the valid ones; a paused resource runs only its finalizer', async (t) => {
  const tasks = write('ConfigMap', 'data', { 'soloist.dev/ownership': '{{ policy }}' }, {});
  const operator = await cluster.operator(t, {
    tasks,
    watch: { finalizer: { name: 'example.com/f', vars: { policy: 'keep' } }, soloist: { maxRetries: 0 } },
  });
  const soloist = await operator.start();
  await operator.create('a', { policy: 'kepp' });
  assert.match(
    conditionOf(await operator.reaches('a', 'Failure'), 'Failure')!.message,
    /Write data.*kepp.*Valid values: keep, adopt, share/s,
  );
  assert.equal(await operator.api.find('ConfigMap', 'data'), null);

  const pause = (value: string | null) =>
    operator.patch('a', { metadata: { annotations: { 'soloist.dev/paused': value } } });
  await pause('true');
  await operator.patch('a', { spec: { policy: 'keep' } });
  await soloist.exactly(1);
  await pause(null);
  assert.equal((await soloist.exactly(2))[1]!.outcome, 'succeeded');
  await pause('true');
  await operator.delete('a');
  assert.equal((await soloist.exactly(3))[2]!.cause, 'deletion began');
  assert.equal(await operator.api.find(operator, 'a'), null);
});
