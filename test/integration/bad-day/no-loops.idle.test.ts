import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { ensure, operating } from '../../harness/in-process.js';
import { conditionOf, crd, eventually, manifest, sharedCluster, type Operator } from '../../harness/index.js';
import { lineTo } from '../../harness/line.js';

const cluster = await sharedCluster();
const FINALIZER = { finalizer: { name: 'example.com/clean', vars: { clean: true } } };
const recordOf = async (operator: Operator, name: string) =>
  (await operator.records()).find(({ record }) => record?.resource.name === name)!.record;

/** The time from the end of each run to the start of the next. */
async function gaps(operator: Operator, name: string): Promise<number[]> {
  const { runs } = await recordOf(operator, name);
  return runs
    .slice(1)
    .map((run: any, index: number) => run.startedAt - runs[index].startedAt - runs[index].durationMs);
}

describe('nothing loops, and no resource holds up another', { concurrency: true }, () => {
  test('resources whose writes all fail back off one by one, and a change elsewhere goes ahead of them', async (t) => {
    const operator = await cluster.operator(t, { watch: { soloist: { maxRetries: 0 } } });
    let broken = true;
    const access = await lineTo(
      t,
      cluster.access,
      ({ method, url }) => broken && method === 'PUT' && /widgets\/bad/.test(url!) && { status: 500 },
    );
    const soloist = await operating(t, operator, undefined, { access, concurrency: 1 });
    await Promise.all(Array.from({ length: 20 }, (_, index) => operator.create(`bad${index}`)));
    await soloist.runs(20);
    await operator.create('good');
    await soloist.runs(1, 'good');
    await soloist.runs(3, 'bad0');
    const [first, second] = await gaps(operator, 'bad0');
    assert.ok(first! >= 1000 && second! >= 2000, `${first} ${second}`);
    await eventually(async () =>
      (await operator.api.list('Event')).some(({ message }) =>
        /conditions cannot be written: refused on purpose/.test(message),
      ),
    );
    broken = false;
    await operator.reaches('bad0', 'Successful');
  });

  test('a refusal to remove the finalizer is a failure, with back-off', async (t) => {
    const operator = await cluster.operator(t, { watch: FINALIZER });
    let refusing = false;
    const access = await lineTo(
      t,
      cluster.access,
      ({ method, url }) => refusing && method === 'PUT' && url!.endsWith('/widgets/a') && { status: 422 },
    );
    const soloist = await operating(t, operator, undefined, { access });
    await operator.create('a');
    await soloist.runs(1);
    refusing = true;
    await operator.delete('a');
    const runs = (await soloist.runs(3)).slice(1, 3).map(({ cause, outcome }) => `${cause}: ${outcome}`);
    assert.deepEqual(runs, ['deletion began: failed', 'retry after a failure: failed']);
    assert.match(
      conditionOf(await operator.reaches('a', 'Failure'), 'Failure')!.message,
      /finalizer cannot be removed: refused on purpose/,
    );
    refusing = false;
    await eventually(async () => !(await operator.api.find(operator, 'a')));
  });

  test('two resources that fight over two children are slowed and reported', async (t) => {
    const operator = await cluster.operator(t);
    const metadata = { annotations: { 'soloist.dev/ownership': 'keep' } };
    const soloist = await operating(
      t,
      operator,
      async ({ api, name }) => {
        for (const child of ['one', 'two'])
          await ensure(api, manifest('ConfigMap', child, { metadata, data: { name } }));
      },
      { concurrency: 1 },
    );
    await Promise.all([operator.create('a'), operator.create('b')]);
    const { name } = await soloist.logged(/keep undoing each other on ConfigMap/);
    await soloist.runs(soloist.finished(name).length + 2, name);
    assert.ok((await gaps(operator, name)).some((gap) => gap >= 2000));
  });

  test('two resources whose playbooks edit each other are slowed and reported', async (t) => {
    const operator = await cluster.operator(t);
    await Promise.all([operator.create('a'), operator.create('b')]);
    let count = 0;
    const soloist = await operating(t, operator, ({ api, name }) =>
      api.patch(operator, `${name === 'a' ? 'b' : 'a'}?fieldManager=OpenAPI-Generator`, {
        spec: { count: ++count },
      }),
    );
    const { name, reason } = await soloist.logged(/has run 10 times in a row for changes to Widget/);
    assert.equal(reason, 'RunLoop');
    await soloist.runs(soloist.finished(name).length + 2, name);
    assert.ok((await gaps(operator, name)).some((gap) => gap >= 2000));
  });

  test("a person's edits are never slowed", async (t) => {
    const operator = await cluster.operator(t);
    const soloist = await operating(t, operator, ({ api, call }) =>
      ensure(api, manifest('ConfigMap', 'c', { data: (call.resource as any).spec })),
    );
    await operator.create('a');
    for (let step = 1; step <= 12; step++)
      await soloist.runs(step).then(() => operator.patch('a', { spec: { step: `${step}` } }));
    await soloist.runs(13);
    assert.equal((await recordOf(operator, 'a')).loop, undefined);
  });

  test("a parent and a child that watch each other's status come to rest", async (t) => {
    const kind = (name: string) => ({ group: '%GROUP%', version: 'v1', kind: name });
    const watch = (name: string, soloist: object) => ({ ...kind(name), playbook: 'playbook.yml', soloist });
    const watches = [
      watch('Widget', { wakeOnStatus: [kind('Part')] }),
      watch('Part', { wakeOnStatus: [kind('Widget')], wakeOnRead: [kind('Widget')] }),
    ];
    const operator = await cluster.operator(t, { install: false, files: { 'watches.yaml': watches } });
    operator.crds.push(crd(operator.group, 'Part'));
    await operator.installCrds();
    const soloist = await operating(t, operator, async ({ api, call }) => {
      // Long enough for the times in the conditions to differ from run to run.
      await new Promise((done) => setTimeout(done, 300));
      if (call.resource.kind === 'Part') await api.get(operator, 'w');
      else await ensure(api, manifest({ apiVersion: operator.apiVersion, kind: 'Part' }, 'p'));
    });
    await operator.create('w');
    await eventually(async () => {
      const seen = soloist.finished().length;
      return seen >= 2 && (await soloist.causes(seen)).length === seen;
    });
    assert.ok(soloist.finished().length <= 5, String(await soloist.causes(0)));
  });

  test('keys that JavaScript treats specially, and any depth, cost one run', async (t) => {
    const operator = await cluster.operator(t, { install: false });
    (operator.crds[0] as any).spec.versions[0].schema = {
      openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    };
    await operator.installCrds();
    const path = await operator.api.path(operator);
    const text = (name: string, fields: string) =>
      `${JSON.stringify(manifest(operator, name)).slice(0, -1)},${fields}}`;
    const odd = '"__proto__":{"a":1},"constructor":"x","toString":1,"toJSON":2,"hasOwnProperty":[]';
    const soloist = await operating(
      t,
      operator,
      ({ api, name }) => name === 'odd' && api.text('POST', path, text('child', odd)),
    );
    await operator.api.text(
      'POST',
      path,
      text('deep', `"spec":[${'{"a":'.repeat(6000)}1.50${'}'.repeat(6000)}]`),
    );
    await operator.api.text('POST', path, text('odd', odd));
    assert.deepEqual(await soloist.causes(3), Array(3).fill('first run'));
    await operator.api.text(
      'PATCH',
      `${path}/child`,
      '{"__proto__":{"a":2}}',
      'application/merge-patch+json',
    );
    assert.match((await soloist.causes(2, 'odd'))[1], /^Widget child: __proto__ changed/);
  });

  test('a Lease that cannot be read, or is dated far ahead, costs one run', async (t) => {
    const operator = await cluster.operator(t);
    const soloist = await operating(t, operator);
    for (const name of ['a', 'b']) await operator.create(name).then(() => soloist.runs(1, name));
    const lease = (await operator.records()).find(({ record }) => record.resource.name === 'a')!.lease
      .metadata.name;
    const [own, other] = [await recordOf(operator, 'a'), await recordOf(operator, 'b')];
    const child = { apiVersion: 'v1', kind: 'X', name: 'x', plural: 'no such/../thing', parts: {} };
    const ahead = { holderIdentity: 'nobody', renewTime: '9999-01-01T00:00:00.000000Z' };
    const damages = [
      ['{', {}],
      [other, {}],
      [{ ...own, children: [child] }, {}],
      ['{', ahead],
      [{ ...own, unfinished: true }, ahead],
    ];
    for (const [index, [record, spec]] of damages.entries()) {
      const annotations = {
        'soloist.dev/record': typeof record === 'string' ? record : JSON.stringify(record),
      };
      await operator.api.patch('Lease', lease, { metadata: { annotations }, spec });
      assert.equal((await soloist.causes(index + 2, 'a')).length, index + 2);
    }
    assert.equal(soloist.finished('b').length, 1);
  });
});
