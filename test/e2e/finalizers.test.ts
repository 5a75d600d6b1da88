import assert from 'node:assert/strict';
import { test } from 'node:test';
import { conditionOf, eventually, playbook, sharedCluster, tell } from '../harness/index.js';

const cluster = await sharedCluster();
const finalizer = { name: 'example.com/clean-up', playbook: 'finalize.yml' };

test('deleting a resource runs its finalizer, and the garbage collector removes the children', async (t) => {
  const operator = await cluster.operator(t, {
    from: 'examples/memcached',
    files: { 'finalize.yml': playbook(tell('finalizing')) },
  });
  const children = async () => {
    const lists = await Promise.all(
      ['Deployment', 'Secret', 'ConfigMap'].map((kind) => operator.api.list(kind)),
    );
    return lists.flat().length;
  };
  const soloist = await operator.start();
  await operator.create('a');
  await soloist.runs(1);

  operator.witness.hold('finalizing');
  await operator.delete('a');
  assert.deepEqual((await operator.witness.call('finalizing')).body, {
    name: 'a',
    namespace: operator.namespace,
  });
  assert.deepEqual((await operator.get('a')).metadata.finalizers, [`${operator.group}/farewell`]);
  assert.equal(await children(), 3);

  operator.witness.release('finalizing');
  await eventually(async () => (await children()) === 0);
  assert.equal(await operator.api.find(operator, 'a'), null);
  await eventually(async () => (await operator.records()).length === 0);
  await soloist.exactly(2);
  assert.deepEqual(
    (await operator.audit()).filter(
      ({ verb, objectRef }) => verb === 'delete' && objectRef?.resource !== 'leases',
    ),
    [],
  );
});

test("a finalizer of only vars runs the main playbook, and leaves other people's finalizers", async (t) => {
  const operator = await cluster.operator(t, {
    tasks: tell('ran', "{'state': state}"),
    watch: { vars: { state: 'present' }, finalizer: { name: finalizer.name, vars: { state: 'absent' } } },
  });
  const soloist = await operator.start();
  await operator.create('a', {}, { finalizers: ['example.com/theirs'] });
  await soloist.runs(1);
  await operator.delete('a');
  await soloist.exactly(2);
  assert.deepEqual(
    operator.witness.calls('ran').map(({ body }) => body.state),
    ['present', 'absent'],
  );
  assert.deepEqual((await operator.get('a')).metadata.finalizers, ['example.com/theirs']);
  await operator.patch('a', { metadata: { finalizers: null } });
});

test('a rescued failure in a finalizer lets the resource go; an unrescued one is retried', async (t) => {
  const operator = await cluster.operator(t, {
    watch: { finalizer },
    files: {
      'finalize.yml': playbook(`
        - when: rescued
          block: [{fail: {}}]
          rescue: [{debug: {}}]
        - when: not rescued
          block: [{name: Refuse to go, fail: {}}]
      `),
    },
  });
  const soloist = await operator.start();
  await operator.create('rescued', { rescued: true });
  await operator.create('stuck', { rescued: false });
  await soloist.runs(2);
  await operator.delete('rescued');
  await operator.delete('stuck');

  assert.equal((await soloist.runs(2, 'rescued'))[1]!.outcome, 'succeeded');
  await eventually(async () => (await operator.api.find(operator, 'rescued')) === null);

  const attempts = (await soloist.runs(3, 'stuck')).slice(1, 3);
  assert.deepEqual(
    attempts.map(({ outcome }) => outcome),
    ['failed', 'failed'],
  );
  const stuck = await operator.reaches('stuck', 'Failure');
  assert.deepEqual(stuck.metadata.finalizers, [finalizer.name]);
  assert.match(conditionOf(stuck, 'Failure')?.message, /Refuse to go.*finalize\.yml/);

  await operator.patch('stuck', { spec: { rescued: true } });
  await eventually(async () => (await operator.api.find(operator, 'stuck')) === null);
});

test('a resource that is too deep fails with the limit named, holds up no other, and can be deleted', async (t) => {
  const operator = await cluster.operator(t, {
    watch: { finalizer: { name: 'example.com/clean', vars: { clean: true } } },
  });
  await operator.start();
  const path = await operator.api.path(operator);
  for (const depth of [6000, 290]) {
    const head = { apiVersion: operator.apiVersion, kind: operator.kind, metadata: { name: `deep${depth}` } };
    // Inside a list, which the API server takes as one field. Listing 6,000 nested fields costs it half a minute.
    const spec = `{"a":[${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}]}`;
    await operator.api.text('POST', path, `${JSON.stringify(head).slice(0, -1)},"spec":${spec}}`);
  }
  await operator.create('plain');
  await operator.reaches('plain', 'Successful');
  for (const name of ['deep6000', 'deep290']) {
    assert.match(
      JSON.stringify((await operator.reaches(name, 'Failure')).status),
      /more than 200 levels deep/,
    );
    await operator.delete(name);
    await eventually(async () => !(await operator.api.find(operator, name)));
  }
});
