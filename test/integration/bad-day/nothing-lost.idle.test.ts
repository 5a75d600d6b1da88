import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { ensure, inProcess, operating } from '../../harness/in-process.js';
import { conditionOf, crd, eventually, manifest, sharedCluster, type Operator } from '../../harness/index.js';

const cluster = await sharedCluster();
const FINALIZER = { finalizer: { name: 'example.com/clean', vars: { clean: true } } };
const gone = (operator: Operator, name: string) =>
  eventually(async () => !(await operator.api.find(operator, name)));
const redefine = (operator: Operator, patch: unknown) =>
  operator.api.patch(operator.crds[0]!, operator.crds[0]!.metadata.name!, patch);

describe('a run belongs to one UID', { concurrency: true }, () => {
  for (const hasNamesake of [false, true]) {
    test(`it ends with its resource, and ${hasNamesake ? 'a namesake' : 'the next resource'} starts`, async (t) => {
      const operator = await cluster.operator(t);
      const work = ({ call, signal }: any) =>
        call.resource.spec.long && once(signal, 'abort').then(() => assert.fail('ended'));
      const soloist = await operating(t, operator, work, { concurrency: 1 });
      await operator.create('a', { long: true });
      await operator.reaches('a', 'Running');
      await operator.delete('a');
      const next = await operator.create(hasNamesake ? 'a' : 'b');
      assert.deepEqual(
        (await soloist.runs(2)).map(({ outcome }) => outcome),
        ['interrupted', 'succeeded'],
      );
      assert.deepEqual(
        (await operator.records()).map(({ record }) => record.uid),
        [next.metadata.uid],
      );
      // An interrupted run is no success in any metric.
      assert.match(await soloist.instance.metrics.render(), /reconcile_total\{[^}]*result="success"\} 1\n/);
    });
  }

  test('a playbook that deletes its own resource goes on to its end', async (t) => {
    const operator = await cluster.operator(t);
    const soloist = await operating(t, operator, async ({ api, name, signal }) => {
      await api.delete(operator, name);
      await new Promise((done) => setTimeout(done, 4500));
      signal.throwIfAborted();
    });
    await operator.create('a');
    assert.equal((await soloist.runs(1))[0]!.outcome, 'succeeded');
  });

  test('two operators that share a name are told to set OPERATOR_NAME', async (t) => {
    const operator = await cluster.operator(t);
    const first = await operating(t, operator);
    await operator.create('a');
    await first.runs(1);
    await operating(t, operator, undefined, { revision: 'another' });
    await first.logged(/each change runs only one of them\. Set OPERATOR_NAME/);
  });
});

describe('nothing is lost', { concurrency: true }, () => {
  test('a finalizer that asks to be run again keeps the resource until it stops asking', async (t) => {
    const operator = await cluster.operator(t, { watch: FINALIZER });
    let pending = 2;
    const soloist = await operating(
      t,
      operator,
      ({ call }) => call.finalizing && pending-- > 0 && { requeueAfter: '200ms' },
    );
    await operator.create('a');
    await soloist.runs(1);
    await operator.delete('a');
    await gone(operator, 'a');
    assert.deepEqual(await soloist.causes(4), [
      'first run',
      'deletion began',
      'requeue_after',
      'requeue_after',
    ]);
  });

  test('the finalizer and the conditions come back when someone removes them', async (t) => {
    const operator = await cluster.operator(t, { watch: FINALIZER });
    const soloist = await operating(t, operator);
    await operator.create('a', { size: 1 });
    await soloist.runs(1);
    await operator.kubectl(
      ['replace', '-f', '-'],
      JSON.stringify(manifest(operator, 'a', { spec: { size: 1 } })),
    );
    await soloist.runs(2);
    await operator.patch('a/status', { status: { conditions: null } });
    assert.deepEqual(await soloist.causes(3), [
      'first run',
      'the finalizer was removed',
      'the conditions were removed',
    ]);
    assert.deepEqual((await operator.reaches('a', 'Successful')).metadata.finalizers, ['example.com/clean']);
  });

  test('a finalizer that someone removes during a run is back when the run has ended', async (t) => {
    const operator = await cluster.operator(t, { watch: FINALIZER });
    const soloist = await operating(t, operator, () =>
      operator.patch('a', { metadata: { finalizers: null } }),
    );
    await operator.create('a');
    assert.deepEqual(await soloist.causes(1), ['first run']);
    assert.deepEqual((await operator.get('a')).metadata.finalizers, ['example.com/clean']);
  });

  test('a child that a run deleted and then wanted comes back when the old one has gone', async (t) => {
    const operator = await cluster.operator(t);
    const soloist = await operating(t, operator, async ({ api, call }) => {
      if (await api.find('ConfigMap', 'c')) await api.delete('ConfigMap', 'c');
      await ensure(api, manifest('ConfigMap', 'c', { data: (call.resource as any).spec }));
    });
    await operator.create('a', { step: '1' });
    await soloist.runs(1);
    const old = await operator.api.patch('ConfigMap', 'c', {
      metadata: { finalizers: ['example.com/hold'] },
    });
    await operator.patch('a', { spec: { step: '2' } });
    assert.equal((await soloist.causes(2)).length, 2);
    await operator.api.patch('ConfigMap', 'c', { metadata: { finalizers: null } });
    assert.deepEqual((await soloist.causes(3)).slice(2), ['ConfigMap c: deleted']);
    assert.notEqual((await operator.api.get('ConfigMap', 'c')).metadata.uid, old.metadata.uid);
  });

  test('owner references follow the watched version, also on children that the run does not write', async (t) => {
    const operator = await cluster.operator(t);
    const [v1] = (operator.crds[0] as any).spec.versions;
    await redefine(operator, { spec: { versions: [v1, { ...v1, name: 'v2', storage: false }] } });
    const first = await operating(t, operator, ({ api }) => ensure(api, manifest('ConfigMap', 'c')));
    await operator.create('a');
    await first.runs(1);
    await first.stop();
    operator.write({
      'watches.yaml': [{ group: operator.group, version: 'v2', kind: 'Widget', playbook: 'playbook.yml' }],
    });
    assert.deepEqual(await (await operating(t, operator, undefined, { revision: 'r2' })).causes(1), [
      'the operator changed',
    ]);
    const { ownerReferences } = (await operator.api.get('ConfigMap', 'c')).metadata;
    assert.deepEqual(
      ownerReferences!.map(({ apiVersion }) => apiVersion),
      [`${operator.group}/v2`],
    );
  });

  test('finalizers run, one at a time, in a namespace that is being deleted with its Leases', async (t) => {
    const operator = await cluster.operator(t, { watch: FINALIZER });
    const before = await operating(t, operator);
    await operator.create('a');
    await before.runs(1);
    await before.stop();
    await operator.api.delete('Namespace', operator.namespace);
    await eventually(
      async () =>
        (await operator.records()).length === 0 &&
        (await operator.get('a')).metadata.deletionTimestamp !== undefined,
    );

    const other = inProcess(t, operator);
    const rivals: number[] = [];
    const soloist = await operating(t, operator, async () => {
      rivals.push((await other.send('a')).status);
      assert.equal(rivals.length, 2, 'the first try fails');
    });
    await gone(operator, 'a');
    assert.deepEqual(
      [await soloist.causes(2), rivals],
      [
        ['deletion began', 'retry after a failure'],
        [429, 429],
      ],
    );
    await eventually(async () => !(await operator.api.find('Namespace', operator.namespace)));
  });

  test('a resource that is deleted outside the selector is told why it stays, and goes once it is back in', async (t) => {
    const operator = await cluster.operator(t, {
      watch: { ...FINALIZER, selector: { matchLabels: { lane: 'blue' } } },
    });
    const soloist = await operating(t, operator);
    await operator.create('a', {}, { labels: { lane: 'blue' } });
    await soloist.runs(1);
    await operator.patch('a', { metadata: { labels: { lane: 'green' } } });
    await operator.delete('a');
    const event = await eventually(
      async () =>
        (await operator.api.list('Event')).find(({ reason }) => reason === 'FinalizerNotRun') ?? null,
    );
    assert.match(event.message, /example.com\/clean does not run.*label it to match again/);
    await operator.patch('a', { metadata: { labels: { lane: 'blue' } } });
    await gone(operator, 'a');
    assert.deepEqual(await soloist.causes(2), ['first run', 'deletion began']);
  });

  test('a running operator follows a CRD that gains the status subresource, or comes back with another plural and scope', async (t) => {
    const operator = await cluster.operator(t, { install: false });
    const definition: any = operator.crds[0];
    const { subresources } = definition.spec.versions[0];
    delete definition.spec.versions[0].subresources;
    await operator.installCrds();
    const soloist = await operating(t, operator);
    await operator.create('a', { size: 1 });
    await soloist.runs(1);
    await redefine(operator, [{ op: 'add', path: '/spec/versions/0/subresources', value: subresources }]);
    await eventually(() => operator.get('a/status'));
    const { generation } = (await operator.patch('a', { spec: { size: 2 } })).metadata;
    await eventually(
      async () => conditionOf(await operator.get('a'), 'Successful')?.observedGeneration === generation,
    );

    await operator.api.delete(definition, definition.metadata.name);
    await eventually(async () => !(await operator.api.find(definition, definition.metadata.name)));
    const again: any = crd(operator.group, 'Widget', { scope: 'Cluster' });
    again.spec.names.plural = 'gizmos';
    await operator.api.create({ ...again, metadata: { name: `gizmos.${operator.group}` } });
    await eventually(() =>
      operator.api.request('POST', `/apis/${operator.apiVersion}/gizmos`, manifest(operator, 'b')),
    );
    assert.deepEqual(await soloist.causes(1, 'b'), ['first run']);
    await eventually(async () => (await operator.records()).length === 1);
    await operator.api.delete(definition, `gizmos.${operator.group}`);
  });

  test('a kind in wakeOnRead that is installed later is read, and then followed', async (t) => {
    const operator = await cluster.operator(t, {
      watch: { soloist: { wakeOnRead: [{ group: 'in.%GROUP%', version: 'v1', kind: 'Input' }] } },
    });
    const path = `/apis/in.${operator.group}/v1/namespaces/${operator.namespace}/inputs`;
    const soloist = await operating(t, operator, ({ api }) =>
      api.text('GET', `${path}/i`).catch(() => undefined),
    );
    await operator.create('a');
    await soloist.runs(1);
    operator.crds.push(await operator.api.create(crd(`in.${operator.group}`, 'Input')));
    await soloist.runs(2);
    await operator.api.request(
      'POST',
      path,
      manifest({ apiVersion: `in.${operator.group}/v1`, kind: 'Input' }, 'i'),
    );
    assert.deepEqual((await soloist.causes(3)).slice(1), [
      'a kind that it reads was installed, removed or renamed',
      'Input i: created',
    ]);
  });

  test('a field that is removed from a shared child is put back by the resource that sent it', async (t) => {
    const operator = await cluster.operator(t);
    const metadata = { annotations: { 'soloist.dev/ownership': 'share' } };
    const soloist = await operating(t, operator, ({ api, name }) =>
      ensure(api, manifest('ConfigMap', 'c', { metadata, data: { [name]: 'x' } })),
    );
    for (const [index, name] of ['a', 'b'].entries())
      await operator.create(name).then(() => soloist.runs(index + 1));
    await operator.api.patch('ConfigMap', 'c', { data: { a: null } });
    await soloist.runs(2, 'a');
    assert.equal((await soloist.causes(3)).length, 3);
    assert.deepEqual((await operator.api.get('ConfigMap', 'c')).data, { a: 'x', b: 'x' });
  });
});
