import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Children } from '../../../functions/source/children.js';
import { inProcess } from '../../harness/in-process.js';
import { eventually, manifest, sharedCluster } from '../../harness/index.js';

const cluster = await sharedCluster();

test('a resource is judged once when its children have been listed, not once for each', async (t) => {
  const operator = await cluster.operator(t);
  const { instance, clock } = inProcess(t, operator);
  const { namespace } = operator;
  const names = Array.from({ length: 30 }, (_, index) => `c${index}`);
  await Promise.all(names.map((name) => operator.api.create(manifest('ConfigMap', name))));
  const recorded = names.map((name) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    plural: 'configmaps',
    namespace,
    name,
    parts: {},
  }));
  const judged: string[] = [];
  const children = new Children<string>(instance, {
    changed: (one) => judged.push(one),
    interrupted: () => undefined,
  });
  t.after(() => children.close());
  children.need('a', recorded.slice(0, 20));
  children.need('b', recorded.slice(10));
  await eventually(() => children.lookup(recorded[0]!) !== 'unknown');
  await clock.advance(1000);
  assert.deepEqual(judged, ['a', 'b']);
});
