import assert from 'node:assert/strict';
import { test } from 'node:test';
import { suspectedSwap } from '../../../../infra/inspect/swaps.js';

const SIBLINGS = new Set(['web', 'web-2', 'db', 'config']);

for (const [name, labels, owner, sibling] of [
  ['web-job', {}, 'web', undefined],
  ['db-job', {}, 'web', 'db'],
  ['job-db', { app: 'db' }, 'web', 'db'],
  ['web-2-job', {}, 'web-2', undefined],
  ['web-2-job', {}, 'web', 'web-2'],
  ['web-2', { app: 'web' }, 'web', undefined],
  ['web-job', {}, 'web-2', 'web'],
  ['db-config', {}, 'db', undefined],
  ['website', {}, 'db', undefined],
  ['job', { app: 'db' }, 'web', 'db'],
  ['web-job', { talksTo: 'db' }, 'web', undefined],
  ['web-job', { 'app.kubernetes.io/instance': 'db' }, 'web', 'db'],
] as const) {
  test(`${name} ${JSON.stringify(labels)}, owned by ${owner}`, () => {
    assert.equal(suspectedSwap({ name, labels }, 'Widget', [owner], SIBLINGS)?.sibling, sibling);
  });
}
