import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { isReview, parseAddress } from '../../../../../functions/reconcile/proxy/address.js';
import { readBody } from '../../../../../functions/reconcile/proxy/body.js';
import { upstreamHeaders } from '../../../../../functions/reconcile/proxy/headers.js';
import {
  bearsOwner,
  editAfter,
  editBefore,
  misspelling,
  otherOwner,
} from '../../../../../functions/reconcile/proxy/ownership.js';
import { parseExact, stringifyExact } from '../../../../../shared/yaml/exact-json.js';
import { mergeOwners } from '../../../../../shared/kube/owners.js';
import { OURS, OWNER, SEED, SIBLING, STRANGER } from '../../../values.js';

const MARKS = {
  'operator-sdk/primary-resource': 'north/w',
  'operator-sdk/primary-resource-type': 'Widget.example.com',
};
const here = (ownerReferences?: any[], policy?: string) => ({
  namespace: 'north',
  ownerReferences,
  annotations: policy ? { 'soloist.dev/ownership': policy } : undefined,
});
const owners = (...ownerReferences: unknown[]) => ({ ownerReferences });

const BEFORE: [string, any, any, any, any][] = [
  ['a create gets the owner', 'create', here(), undefined, owners(OURS)],
  [
    'a create that names the owner is left alone',
    'create',
    here([{ ...OURS, controller: true }]),
    undefined,
    {},
  ],
  [
    "the playbook's owners are kept, each once",
    'create',
    here([STRANGER, STRANGER]),
    undefined,
    owners(STRANGER, OURS),
  ],
  [
    'another namespace gets the annotations',
    'create',
    { namespace: 'south' },
    undefined,
    { annotations: MARKS },
  ],
  ['so does a cluster-scoped child', 'create', {}, undefined, { annotations: MARKS }],
  [
    'annotations that name another are overruled',
    'create',
    { annotations: { ...MARKS, 'operator-sdk/primary-resource': 'north/x' } },
    undefined,
    { annotations: MARKS },
  ],
  ['keep gets no owner', 'create', here([], 'keep'), undefined, {}],
  ['a PUT keeps our owner', 'put', here(), here([OURS, STRANGER]), owners(OURS)],
  [
    'a PUT keeps the annotations',
    'put',
    { namespace: 'south' },
    { annotations: MARKS },
    { annotations: MARKS },
  ],
  ['a PUT never adds it', 'put', here(), here([SIBLING]), {}],
  ['nor where the live object cannot be read', 'put', here(), undefined, {}],
  ['a later apply keeps it', 'apply', here(), here([OURS]), owners(OURS)],
  ['a later apply never adds it', 'apply', here(), here(), {}],
  [
    'a PUT of a shared object keeps every sharer',
    'put',
    here([], 'share'),
    here([SIBLING, OURS, STRANGER]),
    owners(SIBLING, OURS),
  ],
  ['a patch may remove it', 'patch', here([]), here([OURS]), {}],
  [
    'a patch lists each owner once',
    'patch',
    here([OURS, { ...OURS, controller: true }]),
    here([OURS]),
    owners({ ...OURS, controller: true }),
  ],
];
for (const [title, verb, sent, live, edit] of BEFORE)
  test(title, () => assert.deepEqual(editBefore(OWNER, verb, sent, live), edit));

test('a cluster-scoped resource owns children in any namespace', () => {
  assert.deepEqual(
    editBefore({ ...OWNER, namespace: undefined }, 'create', { namespace: 'south' }, undefined),
    owners(OURS),
  );
});

const AFTER: [string, any, any, any][] = [
  ['a plain update is left alone', here(), {}, {}],
  ['a create that could not be stamped is mended', here(), { created: true }, owners(OURS)],
  [
    'duplicates are merged',
    here([OURS, { ...OURS, blockOwnerDeletion: true }]),
    {},
    owners({ ...OURS, blockOwnerDeletion: true }),
  ],
  ['adopt takes an object with no owner of our kind', here([STRANGER], 'adopt'), {}, owners(STRANGER, OURS)],
  ["adopt leaves a sibling's", here([SIBLING], 'adopt'), {}, {}],
  ['adopt does not undo a patch that disowns', here([], 'adopt'), { namedOwners: true }, {}],
  ['share joins a sibling', here([SIBLING], 'share'), {}, owners(SIBLING, OURS)],
  ['keep removes our owner only', here([OURS, STRANGER], 'keep'), {}, owners(STRANGER)],
];
for (const [title, result, write, edit] of AFTER) {
  test(`afterwards, ${title}`, () =>
    assert.deepEqual(editAfter(OWNER, result, { created: false, namedOwners: false, ...write }), edit));
}

test('whatever owners a create names, each is listed once and ours is among them', () => {
  const reference = fc
    .record({ base: fc.constantFrom(OURS, SIBLING, STRANGER), controller: fc.boolean() })
    .map(({ base, controller }) => ({ ...base, controller }));
  fc.assert(
    fc.property(fc.array(reference), (sent) => {
      const listed = editBefore(OWNER, 'create', here(sent), undefined).ownerReferences ?? sent;
      assert.deepEqual(
        listed.map(({ uid }) => uid).sort(),
        [...new Set([OURS.uid, ...sent.map(({ uid }) => uid)])].sort(),
      );
      for (const { uid, controller } of sent)
        if (controller) assert.ok(listed.find((one) => one.uid === uid)?.controller);
      assert.deepEqual(mergeOwners(listed), listed);
    }),
    SEED,
  );
});

test("a sibling's object is noticed unless it is shared", () => {
  assert.deepEqual(
    [here([SIBLING]), here([SIBLING], 'share'), here([OURS, STRANGER])].map((marks) =>
      otherOwner(OWNER, marks),
    ),
    ['other', undefined, undefined],
  );
});

test('a misspelt annotation is refused with the valid values', () => {
  assert.match(misspelling({ 'soloist.dev/ownership': 'Keep' })!, /keep, adopt, share/);
  assert.match(misspelling({ 'soloist.dev/write': true })!, /Valid values: once/);
  assert.match(misspelling({ 'soloist.dev/ownershp': 'keep' })!, /Did you mean soloist.dev\/ownership/);
  assert.equal(
    misspelling({ 'soloist.dev/write': null, 'soloist.dev/run-now': 'x', 'soloist.dev/paused': 'true' }),
    undefined,
  );
});

for (const [path, expected] of [
  ['/api/v1/namespaces/n/secrets', 'v1 secrets n - -'],
  ['/api/v1/namespaces', 'v1 namespaces - - -'],
  ['/api/v1/namespaces/n', 'v1 namespaces - n -'],
  ['/api/v1/namespaces/n/finalize', 'v1 namespaces - n finalize'],
  ['/apis/apps/v1/namespaces/n/deployments/d/scale?dryRun=All', 'apps/v1 deployments n d scale'],
  [
    '/apis/rbac.authorization.k8s.io/v1/clusterroles/a%3Ab/',
    'rbac.authorization.k8s.io/v1 clusterroles - a:b -',
  ],
  ['/apis/apps/v1', undefined],
  ['/version', undefined],
] as const) {
  test(`address of ${path}`, () => {
    const address = parseAddress(path);
    assert.equal(
      address &&
        Object.values(address)
          .map((part) => part ?? '-')
          .join(' '),
      expected,
    );
  });
}

test('a custom kind named like a review is no review', () => {
  assert.equal(isReview({ apiVersion: 'authorization.k8s.io/v1', plural: 'selfsubjectaccessreviews' }), true);
  assert.equal(isReview({ apiVersion: 'example.com/v1', plural: 'codereviews' }), false);
});

test('an edited body keeps every other field and number', () => {
  const rest =
    '"spec":{"big":9007199254740993,"one":1.0,"e":1e3,"zero":-0,"text":"1.0 \\" 9007199254740993","__proto__":{"a":1}}';
  const edited = readBody(Buffer.from(`{"metadata":{"name":"a"},${rest}}`), 'application/json').edited(
    owners(OURS) as any,
  );
  assert.equal(
    edited.toString(),
    `{"metadata":{"name":"a","ownerReferences":[${JSON.stringify(OURS)}]},${rest}}`,
  );
});

test('a body with nothing to change, or that cannot be read, is the same bytes', () => {
  const bytes = Buffer.from('{ "metadata" : {} }');
  assert.equal(readBody(bytes, 'application/json').edited({}), bytes);
  for (const type of ['application/json', 'application/vnd.kubernetes.protobuf']) {
    const broken = Buffer.from('k8s\0\x12\xff{');
    assert.equal(readBody(broken, type).edited(owners(OURS) as any), broken);
  }
});

test('a JSON Patch shows the annotations that it sets', () => {
  const patch = [
    { op: 'add', path: '/metadata/annotations/soloist.dev~1write', value: 'twice' },
    { op: 'remove', path: '/metadata/ownerReferences/0' },
  ];
  const body = readBody(Buffer.from(JSON.stringify(patch)), 'application/json-patch+json');
  assert.deepEqual([body.metadata.annotations, body.namesOwners], [{ 'soloist.dev/write': 'twice' }, true]);
});

test('any JSON text keeps its numbers and strings', () => {
  const scalar = fc.oneof(
    fc.bigInt().map(String),
    fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,20})?([eE][+-]?\d{1,3})?$/),
    fc.string({ unit: 'binary' }).map((text) => JSON.stringify(text)),
  );
  fc.assert(
    fc.property(fc.array(scalar), (items) => {
      const text = `{"items":[${items.join(',')}]}`;
      assert.equal(stringifyExact(parseExact(text)), text);
    }),
    SEED,
  );
});

test("the client's credential is dropped, and under an account so is its impersonation", () => {
  const sent = {
    authorization: 'Bearer x',
    'impersonate-user': 'admin',
    'impersonate-group': ['a', 'b'],
    accept: 'application/vnd.kubernetes.protobuf,application/json',
  };
  assert.deepEqual(upstreamHeaders(sent, undefined), {
    'impersonate-user': 'admin',
    'impersonate-group': ['a', 'b'],
    accept: 'application/json',
  });
  assert.deepEqual(upstreamHeaders(sent, 'tenant'), {
    'impersonate-user': 'tenant',
    accept: 'application/json',
  });
});

test('after any write, ours is listed at most once and at the watched version, and other owners are as the run left them', () => {
  const references = fc.array(
    fc.constantFrom(OURS, { ...OURS, apiVersion: 'example.com/v0' }, SIBLING, STRANGER),
    { maxLength: 4 },
  );
  const edited = (marks: any, { ownerReferences = marks.ownerReferences, annotations }: any) => ({
    ...marks,
    ownerReferences,
    annotations: Object.fromEntries(
      Object.entries({ ...marks.annotations, ...annotations }).filter(([, value]) => value !== null),
    ),
  });
  const uids = (list: any[]) => [...new Set(list.map(({ uid }) => uid))].filter((uid) => uid !== OURS.uid);
  const property = fc.property(
    fc.constantFrom('create', 'put', 'apply', 'patch'),
    fc.constantFrom(undefined, 'keep', 'adopt', 'share'),
    fc.constantFrom('north', 'south'),
    references,
    references,
    (verb, policy, namespace, listed, stored) => {
      const sent = { ...here(listed, policy), namespace };
      const write = { created: verb === 'create', namedOwners: false };
      const written = edited(
        sent,
        editBefore(OWNER, verb, sent, write.created ? undefined : { namespace, ownerReferences: stored }),
      );
      const result = edited(written, editAfter(OWNER, written, write));
      const ours = result.ownerReferences.filter(({ uid }: any) => uid === OURS.uid);
      const named = [...listed, ...stored].some(({ uid }) => uid === OURS.uid);

      assert.deepEqual(ours, ours.length > 0 ? [OURS] : []);
      assert.deepEqual(editAfter(OWNER, result, write), {});
      if (policy !== 'share' || verb !== 'put') assert.deepEqual(uids(result.ownerReferences), uids(listed));
      if (policy === 'keep') assert.equal(bearsOwner(OWNER, result), false);
      else if (write.created || policy === 'share') assert.ok(bearsOwner(OWNER, result));
      if (!named && (namespace === 'south' || (!policy && !write.created))) assert.deepEqual(ours, []);
    },
  );
  fc.assert(property, { ...SEED, numRuns: 1000 });
});
