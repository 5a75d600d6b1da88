import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rowsOf, type Snapshot } from '../../../../infra/demo/report.js';

const optimizations = ['a', 'b'].map((name) => ({
  metadata: { name, uid: name },
  spec: { model: `of-${name}` },
}));

function judge({
  owners = ['a'],
  model = 'of-a',
  causes = ['first run'],
  outcome = 'succeeded',
  name = 'a',
}) {
  const job = {
    metadata: { name, ownerReferences: owners.map((uid) => ({ kind: 'Optimization', name: uid, uid })) },
    spec: { template: { spec: { containers: [{ env: [{ name: 'MODEL', value: model }] }] } } },
  };
  const records = [{ uid: 'a', runs: causes.map((cause) => ({ cause, outcome })) }];
  return rowsOf({ optimizations, jobs: [job], records } as unknown as Snapshot)[0]!.right;
}

const CASES: [string, Parameters<typeof judge>[0], boolean][] = [
  ['its own data and owner after one run', {}, true],
  ['a periodic run besides', { causes: ['first run', 'period'] }, true],
  ['a swapped owner', { owners: ['b'] }, false],
  ['a duplicate owner', { owners: ['a', 'a'] }, false],
  ['no owner', { owners: [] }, false],
  ["another's data", { model: 'of-b' }, false],
  ['a second run', { causes: ['first run', 'Job a: spec changed'] }, false],
  ['a failed run', { outcome: 'failed' }, false],
  ['no Job', { name: 'b' }, false],
];

for (const [what, facts, right] of CASES) {
  test(`the demo finds ${what} ${right ? 'right' : 'wrong'}`, () => assert.equal(judge(facts), right));
}
