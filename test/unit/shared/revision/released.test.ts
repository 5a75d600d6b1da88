// The digests are those of release 0.1.0. If one changed, an upgrade of Soloist would rerun every resource.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { revisionOf } from '../../../../shared/revision/revision.js';
import { project } from '../../scratch.js';

const RELEASED = [
  ['at its defaults', '', '7a897cddc6dd0d4fb6a5'],
  [
    'with many keys',
    '  reconcilePeriod: 1m\n  vars: {a: [1, b]}\n  finalizer: {name: a.b/c, playbook: site.yml}\n' +
      '  selector: {matchLabels: {a: b}}\n  soloist: {maxRetries: 3, concurrency: 2}\n',
    '4f4e6125632f730c8cf1',
  ],
];

for (const [what, keys, digest] of RELEASED) {
  test(`a watch ${what} has the revision that it had in the release`, (t) => {
    const { cwd, watch } = project(t);
    const ansible = { core: '2.20.0', collections: { 'a.b': '1' }, rolesPath: [] };
    const env = { HOME: '/nonexistent', TIER: 'gold' };
    assert.equal(
      revisionOf({ watch: watch(keys), cwd, ansible, env, includeEnvironment: true, exclude: [] }),
      digest,
    );
  });
}
