import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Masker } from '../../../../functions/reconcile/logs/masker.js';
import { comparisonsOf } from '../../../../infra/inspect/diff.js';

test("a copy of a Secret's value is masked before the diff cuts it into lines, and its change still shows", () => {
  const [old, next] = ['qq\nww\nee\nrr\ntt\nzz\n', 'qq\nww\nee\nrr\ntt\nxx\n'];
  const masker = new Masker();
  masker.learn({ kind: 'Secret', stringData: { old, next } });
  const copy = (a: string): any => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'c' },
    data: { a },
  });
  const address = { apiVersion: 'v1', plural: 'configmaps' };
  const [compared] = comparisonsOf([{ address, before: copy(old), after: copy(next) }], (text) =>
    masker.text(text),
  );
  assert.doesNotMatch(compared!.change.diff, /qq|tt|zz|xx/);
  assert.match(compared!.change.diff, /^-.*\(before\)[^]*^\+.*\(after\)/m);
});
