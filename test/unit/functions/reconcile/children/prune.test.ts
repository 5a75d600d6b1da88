import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Ledger } from '../../../../../functions/reconcile/children/ledger.js';
import {
  holds,
  mayDelete,
  whyNotPrune,
  type Ending,
} from '../../../../../functions/reconcile/children/prune.js';
import { namedIn, reachOf } from '../../../../../functions/reconcile/proxy/reach.js';
import { fingerprintOf } from '../../../../../shared/due/fingerprint.js';
import type { KubeObject, Metadata } from '../../../../../shared/kube/objects.js';
import type { Child } from '../../../../../shared/records/record.js';
import { project, WIDGET } from '../../../scratch.js';
import { OURS, OWNER, SEED, SIBLING, STRANGER, watch } from '../../../values.js';

const MAPS = { apiVersion: 'v1', plural: 'configmaps', namespace: 'north' };
const PRUNE = [{ group: '', version: 'v1', kind: 'ConfigMap' }];

function map(name: string, rest: Partial<Metadata> = {}): KubeObject {
  const metadata = { name, namespace: 'north', uid: `uid-${name}`, resourceVersion: '1' };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...metadata, ownerReferences: [OURS], ...rest } };
}

function ledgerOf(recorded: Child[], live: KubeObject[], { prune = PRUNE, uid = OWNER.uid, rest = {} } = {}) {
  const judged = { watch: watch({ ...rest, soloist: { prune } }), periodMs: 0, hasStatus: true };
  const children = recorded.map((child) => ({
    child,
    live: live.find(({ metadata }) => metadata.name === child.name) ?? ('absent' as const),
  }));
  return new Ledger({ ...OWNER, uid }, judged, [], { resource: map('w', { uid }), children });
}

function write(ledger: Ledger, after: KubeObject, { sent = {}, subresource = '' } = {}): Child[] {
  ledger.wrote({ address: { ...MAPS, name: after.metadata.name, subresource }, after, sent });
  return ledger.children(true);
}

const names = (children: Child[]) => children.map(({ name }) => name);

test('only a whole, successful run may prune', () => {
  const clean: Ending = { deleting: false, overflows: false };
  assert.equal(whyNotPrune(clean), undefined);
  const cases: [Partial<Ending>, RegExp][] = [
    [{ failure: { message: '' } }, /failed/],
    [{ gap: 'ignored-failure' }, /rescued or ignored/],
    [{ gap: 'no-hosts' }, /no host/],
    [{ gap: 'ended-early' }, /ended early/],
    [{ requeueAfter: '0s' }, /requeue_after/],
    [{ deleting: true }, /being deleted/],
    [{ overflows: true }, /record/],
  ];
  for (const [ending, why] of cases) assert.match(whyNotPrune({ ...clean, ...ending }) ?? '', why);
});

test('a live read decides whether a child is ours alone, and unprotected', () => {
  const child = { instance: fingerprintOf(map('c')).instance } as Child;
  const primary = (name: string) => ({
    'operator-sdk/primary-resource': `north/${name}`,
    'operator-sdk/primary-resource-type': 'Widget.example.com',
  });
  const cases: [Partial<Metadata>, boolean][] = [
    [{}, true],
    [{ annotations: { 'soloist.dev/ownership': 'adopt' } }, true],
    [{ ownerReferences: [], annotations: primary('w') }, true],
    [{ annotations: primary('other') }, false],
    [{ annotations: { 'soloist.dev/ownership': 'keep' } }, false],
    [{ annotations: { 'soloist.dev/ownership': 'share' } }, false],
    [{ annotations: { 'soloist.dev/write': 'once' } }, false],
    [{ annotations: { 'meta.helm.sh/release-name': 'r' } }, false],
    [{ ownerReferences: [] }, false],
    [{ ownerReferences: [OURS, SIBLING] }, false],
    [{ ownerReferences: [OURS, STRANGER] }, false],
    [{ ownerReferences: [{ ...OURS, uid: 'an-earlier-w' }] }, false],
    [{ uid: 'a-namesake' }, false],
    [{ deletionTimestamp: '2026-01-01T00:00:00Z' }, false],
  ];
  for (const [metadata, may] of cases)
    assert.equal(mayDelete(OWNER, child, map('c', metadata)), may, JSON.stringify(metadata));
  const itself = map('w');
  assert.equal(mayDelete(OWNER, { ...child, instance: fingerprintOf(itself).instance }, itself), false);
});

test('a Namespace and a CRD hold what would go with them', () => {
  const definition = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
  const namespace = { apiVersion: 'v1', kind: 'Namespace' };
  const holders = [
    { ...namespace, name: 'north' },
    { ...definition, name: 'widgets.example.com' },
    { ...namespace, name: 'south' },
    { ...definition, name: 'gadgets.example.com' },
  ];
  assert.deepEqual(
    holders.map((one) => holds(one, OWNER)),
    [true, true, false, false],
  );
});

test('a write counts for that object and that resource, while its kind is listed', () => {
  const live = [map('c')];
  const first = () => ledgerOf([], []);
  const recorded = write(first(), map('c'));
  assert.deepEqual(names(ledgerOf(recorded, live).leftBehind()), ['c']);
  const unwatched = { rest: { watchDependentResources: false } };
  assert.equal(
    ledgerOf(write(ledgerOf([], [], unwatched), map('c')), live, unwatched).leftBehind().length,
    1,
  );

  const seen = first();
  seen.shown(MAPS, map('c'));
  const once = { sent: { annotations: { 'soloist.dev/write': 'once' } } };
  const kept = {
    'only seen': ledgerOf(seen.children(true), live),
    'written before prune was on': ledgerOf(write(ledgerOf([], [], { prune: [] }), map('c')), live),
    'only its status written': ledgerOf(write(first(), map('c'), { subresource: 'status' }), live),
    'once in the request': ledgerOf(write(ledgerOf(recorded, live), map('c'), once), live),
    'no longer listed': ledgerOf(recorded, live, { prune: [] }),
    'a namesake of the child': ledgerOf(recorded, [map('c', { uid: 'again' })]),
    'a namesake of the resource': ledgerOf(recorded, live, { uid: 'again' }),
  };
  for (const [why, ledger] of Object.entries(kept))
    assert.deepEqual(
      [ledger.leftBehind(), ledger.children(true).map((one) => one.written)],
      [[], [undefined]],
      why,
    );
});

test('over any runs, exactly what was written before and not come across is left behind, and nothing is forgotten', () => {
  const step = fc.tuple(
    fc.constantFrom('write', 'show', 'glimpse', 'blind', 'elsewhere'),
    fc.constantFrom(...'abcd'),
  );
  const live = [...'abcd'].map((name) => map(name));
  fc.assert(
    fc.property(fc.array(fc.array(step, { maxLength: 4 })), (runs) => {
      let recorded: Child[] = [];
      const written = new Set<string>();
      for (const steps of runs) {
        const ledger = ledgerOf(recorded, live);
        const expected = [...written].filter(
          (name) => !steps.some(([how, which]) => how === 'blind' || (how !== 'elsewhere' && which === name)),
        );
        for (const [how, name] of steps) {
          if (how === 'write') write(ledger, map(name));
          if (how === 'write') written.add(name);
          if (how === 'show') ledger.shown(MAPS, map(name));
          if (how === 'glimpse') ledger.glimpsed({ ...MAPS, name });
          if (how === 'blind') ledger.glimpsed({ ...MAPS, namespace: name < 'c' ? 'north' : undefined });
          if (how === 'elsewhere') ledger.glimpsed({ ...MAPS, namespace: 'south' });
        }
        assert.deepEqual(names(ledger.leftBehind()).sort(), expected.sort());
        assert.deepEqual(names(ledger.children(false)).slice(0, recorded.length), names(recorded));
        recorded = ledger.children(true);
      }
    }),
    SEED,
  );
});

test('an answer names its objects, or counts for all that it could have shown', () => {
  const cases: [unknown, string[] | undefined][] = [
    [{ items: [map('a')] }, ['a']],
    [{ kind: 'PartialObjectMetadataList', items: null }, []],
    [{ kind: 'Table', rows: [{ object: map('a') }] }, ['a']],
    [{ kind: 'Table', rows: [{ cells: ['a'], object: null }] }, undefined],
    [{ kind: 'Status', code: 403 }, undefined],
    [undefined, undefined],
  ];
  for (const [answer, named] of cases)
    assert.deepEqual(
      namedIn(MAPS, answer)?.map(({ name }) => name),
      named,
    );
  const reach = (selector: string, address = MAPS) => reachOf(address, `/?fieldSelector=${selector}`).name;
  assert.deepEqual(
    [
      reach('metadata.name%3Da'),
      reach('metadata.name!=a'),
      reach('metadata.name=a', { ...MAPS, namespace: '' }),
    ],
    ['a', undefined, undefined],
  );
});

test('a kind cannot be both pruned and blacklisted', (t) => {
  const kinds = '[{version: v1, kind: Secret}]';
  assert.throws(
    () => project(t).load(`${WIDGET}  blacklist: ${kinds}\n  soloist: {prune: ${kinds}}\n`),
    /blacklist.*lists Secret, as soloist.prune does.*remove one/,
  );
});
