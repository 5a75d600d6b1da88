import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  conditionOf,
  crd,
  descendantsOf,
  eventFor,
  eventually,
  playbook,
  readProc,
  sendEvent,
  sharedCluster,
  type Obj,
  type Operator,
} from '../harness/index.js';
import { succeeded } from '../harness/shown.js';

const cluster = await sharedCluster();

/** Every state that a resource has had since `since`. */
async function history(operator: Operator, since: Obj): Promise<Obj[]> {
  const { name, resourceVersion } = since.metadata;
  const query = `watch=1&timeoutSeconds=1&fieldSelector=metadata.name=${name}&resourceVersion=${resourceVersion}`;
  const text = await operator.api.text('GET', `${await operator.api.path(operator)}?${query}`);
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).object);
}

function stateOf(resource: Obj, type: string): unknown[] {
  const { status, reason, message } = conditionOf(resource, type) ?? {};
  return [status, reason, message];
}

test('conditions, retries and periods', async (t) => {
  const operator = await cluster.operator(t, {
    files: {
      'playbook.yml': playbook(`
        - {name: Wait until ready, fail: {msg: not ready}, when: not ready | default(true)}
        - {include_tasks: broken.yml, when: broken | default(false)}
        - {command: sleep 617, when: slow | default(false)}
        - {debug: {}, changed_when: true}
      `),
      'broken.yml': '- debug: {msg: [\n',
    },
  });
  const soloist = await operator.start(['run', '--reconcile-period=0s']);
  const recordOf = async (name: string) =>
    (await operator.records()).find(({ record }) => record.resource.name === name)!;

  async function assertFailed(name: string, cause: RegExp) {
    assert.equal((await soloist.runs(1, name))[0]!.outcome, 'failed');
    await eventually(async () => {
      const resource = await operator.get(name);
      assert.deepEqual(stateOf(resource, 'Failure').slice(0, 2), ['True', 'Failed']);
      assert.match(conditionOf(resource, 'Failure')?.message, cause);
    });
    await soloist.until(() => soloist.started(name).length > 1);
    assert.match(soloist.started(name)[1]!.cause, /retry/);
  }

  await t.test('Successful stays True through reruns, and never claims a success that was not', async () => {
    const annotations = { 'ansible.sdk.operatorframework.io/reconcile-period': '1s' };
    const created = await operator.create('steady', {}, { annotations });
    await succeeded(soloist, 3, 'steady');
    await operator.patch('steady', { spec: { ready: false } });
    await operator.reaches('steady', 'Failure');
    const states = await history(operator, created);
    await operator.delete('steady');

    const [running, first, ...reruns] = states.filter(({ metadata }) => metadata.generation === 1);
    assert.deepEqual(stateOf(running!, 'Running'), ['True', 'Running', 'Running reconciliation']);
    assert.equal(conditionOf(running!, 'Successful'), undefined);
    assert.deepEqual(stateOf(first!, 'Running'), ['True', 'Successful', 'Awaiting next reconciliation']);
    assert.deepEqual(stateOf(first!, 'Successful'), ['True', 'Successful', 'Last reconciliation succeeded']);
    const { completion, ...counts } = conditionOf(first!, 'Running')!.ansibleResult;
    assert.deepEqual(counts, { ok: 1, changed: 1, skipped: 3, failures: 0 });
    assert.match(completion, /^\d{4}-\d\d-\d\dT[\d:.]+$/);
    assert.equal(conditionOf(first!, 'Successful')?.observedGeneration, 1);
    assert.ok(reruns.length >= 4);
    for (const state of reruns)
      assert.deepEqual(conditionOf(state, 'Successful'), conditionOf(first!, 'Successful'));

    const untrue = states
      .map((state) => stateOf(state, 'Successful'))
      .filter(([status]) => status === 'False');
    assert.ok(untrue.length >= 2);
    assert.doesNotMatch(untrue.join(), /succe/i);
  });

  await t.test('retries back off, and an edit runs at once and clears Failure', async () => {
    await operator.create('waiting', { ready: false });
    await assertFailed('waiting', /Wait until ready.*playbook\.yml.*not ready/s);
    const ended = await soloist.runs(4, 'waiting');
    const starts = soloist.started('waiting');
    for (const nth of [0, 1, 2]) {
      const pause = Date.parse(starts[nth + 1]!.time) - Date.parse(ended[nth]!.time);
      assert.ok(pause > 600 * 2 ** nth, `retry ${nth + 1} came after ${pause} ms`);
    }
    await operator.patch('waiting', { spec: { ready: true } });
    const resource = await operator.reaches('waiting', 'Successful');
    assert.match(soloist.started('waiting').at(-1)!.cause, /spec/);
    assert.equal(conditionOf(resource, 'Failure')?.status, 'False');
    await eventually(async () => (await recordOf('waiting')).record.failures === 0);
  });

  await t.test('a tasks file that is not YAML fails the run, with the cause', async () => {
    const created = await operator.create('broken', { broken: true });
    await assertFailed('broken', /broken\.yml/);
    const failed = (await history(operator, created)).find((state) => conditionOf(state, 'Failure'));
    assert.equal(conditionOf(failed!, 'Running')?.status, 'False');
    await operator.delete('broken');
  });

  await t.test('Ansible killed in mid-task fails the run, frees the lock and is retried', async () => {
    const created = await operator.create('slow', { slow: true });
    const sleepers = () =>
      descendantsOf(soloist.pid).filter((pid) => readProc(pid, 'cmdline').endsWith('sleep\x00617\0'));
    const sleeper = await eventually(() => sleepers()[0] ?? null);
    // From the top: the warm parent, the run's supervisors, Ansible, its worker, the module.
    const line = descendantsOf(soloist.pid).filter((pid) => descendantsOf(pid).includes(sleeper));
    process.kill(line[2]!, 'SIGKILL');
    await assertFailed('slow', /kill|signal/i);
    assert.ok(!sleepers().includes(sleeper));
    const failed = (await history(operator, created)).find((state) => conditionOf(state, 'Failure'));
    assert.equal(conditionOf(failed!, 'Running')?.status, 'False');
  });
});

test('a resource outside the selector is left alone, until it is relabelled into it', async (t) => {
  const operator = await cluster.operator(t, {
    watch: { selector: { matchLabels: { lane: 'blue' } }, reconcilePeriod: '1h' },
    tasks:
      '- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: child, namespace: %NAMESPACE%}}}',
  });
  const [soloist, function_] = await Promise.all([operator.start(), operator.start(['serve'])]);
  const period = (text: string | null) => ({ 'ansible.sdk.operatorframework.io/reconcile-period': text });
  await operator.create('never', {}, { labels: { lane: 'red' } });
  await operator.create('a', {}, { labels: { lane: 'blue' } });
  await succeeded(soloist);

  await operator.patch('a', { metadata: { labels: { lane: 'green' }, annotations: period('1s') } });
  await operator.api.delete('ConfigMap', 'child');
  await sleep(1000);
  assert.equal((await sendEvent(function_.url, eventFor(operator, 'a'))).outcome, 'skipped');
  await soloist.exactly(1);

  await operator.patch('a', { metadata: { labels: { lane: 'blue' }, annotations: period(null) } });
  await soloist.exactly(2);
  assert.ok(await operator.api.find('ConfigMap', 'child'));
  assert.deepEqual(function_.started(), []);
  assert.equal((await operator.get('never')).status, undefined);
});

test('unusual kinds settle in one run, and take one more for a change', async (t) => {
  const text = { type: 'string' };
  const condition = {
    type: 'object',
    properties: { type: text, status: text, reason: text, lastTransitionTime: text },
  };
  const custom = (kind: string, change: (version: any) => unknown, scope?: string) => {
    const definition = crd('%GROUP%', kind, { scope }) as Obj;
    change(definition.spec.versions[0]);
    return definition;
  };
  const watch = (kind: string, rest = {}) => ({
    group: '%GROUP%',
    version: 'v1',
    kind,
    playbook: 'playbook.yml',
    ...rest,
  });
  const core = (kind: string) => watch(kind, { group: '', selector: { matchLabels: { of: '%NAMESPACE%' } } });
  const operator = await cluster.operator(t, {
    tasks: `
      - k8s:
          definition:
            apiVersion: v1
            kind: Secret
            metadata: {name: "of-{{ ansible_operator_meta.name }}", namespace: %NAMESPACE%}
            stringData: {whole: "{{ (__namespace | default(__configmap) | default({'kind': 'custom'})).kind }}"}
        when: ansible_operator_meta.name is match('global|settings|.*-watched')
    `,
    files: {
      'watches.yaml': [
        watch('Pruner'),
        watch('Flat'),
        watch('Bare'),
        watch('Global'),
        watch('Silent', { manageStatus: false, watchAnnotationsChanges: true }),
        core('ConfigMap'),
        core('Namespace'),
      ],
      'crds/pruner.yaml': custom('Pruner', ({ schema }) => {
        const status = { type: 'object', properties: { conditions: { type: 'array', items: condition } } };
        schema.openAPIV3Schema.properties = { status };
      }),
      'crds/flat.yaml': custom('Flat', (version) => delete version.subresources),
      'crds/bare.yaml': custom('Bare', (version) => {
        delete version.subresources;
        version.schema.openAPIV3Schema = {
          type: 'object',
          properties: { spec: version.schema.openAPIV3Schema },
        };
      }),
      'crds/global.yaml': custom('Global', () => undefined, 'Cluster'),
      'crds/silent.yaml': custom('Silent', () => undefined),
    },
  });
  const { api, apiVersion, namespace } = operator;
  const labels = { of: namespace };
  const soloist = await operator.start();
  const annotate = { metadata: { annotations: { note: 'new' } } };
  const resources = [
    ...['Pruner', 'Flat', 'Bare', 'Global', 'Silent'].map((kind) => ({
      object: { apiVersion, kind, metadata: { name: kind.toLowerCase() }, spec: {} },
      edit: kind === 'Silent' ? annotate : { spec: { size: 2 } },
    })),
    {
      object: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings', labels } },
      edit: { data: { a: 'b' } },
    },
    {
      object: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${namespace}-watched`, labels } },
      edit: { metadata: { labels: { tier: 'gold' } } },
    },
  ];
  for (const { object } of resources) await api.create(object);
  await succeeded(soloist, resources.length);
  await api.patch({ apiVersion, kind: 'Pruner' }, 'pruner', annotate);
  await soloist.exactly(resources.length);

  const get = (kind: string) => api.get({ apiVersion, kind }, kind.toLowerCase());
  assert.deepEqual(stateOf(await get('Pruner'), 'Successful'), ['True', 'Successful', undefined]);
  for (const kind of ['Flat', 'Global'])
    assert.equal(conditionOf(await get(kind), 'Successful')?.status, 'True');
  assert.equal((await get('Silent')).status, undefined);
  const children = (await api.list('Secret')).map(({ metadata, data }) => [
    metadata.ownerReferences?.[0]?.kind,
    atob(data.whole),
  ]);
  assert.deepEqual(children, [
    ['Global', 'custom'],
    ['ConfigMap', 'ConfigMap'],
    ['Namespace', 'Namespace'],
  ]);

  for (const { object, edit } of resources) await api.patch(object, object.metadata.name, edit);
  await succeeded(soloist, 2 * resources.length);
  await api.delete('Secret', 'of-global');
  await succeeded(soloist, 3, 'global');
  await soloist.exactly(2 * resources.length + 1);
  await api.delete('Namespace', `${namespace}-watched`);
});
