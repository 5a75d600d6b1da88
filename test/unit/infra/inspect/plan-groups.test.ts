import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { groupsOf, type ResourcePlan } from '../../../../infra/inspect/plan-groups.js';
import { commonTemplate, fill, type Own, type Template } from '../../../../infra/inspect/template.js';
import { SEED } from '../../values.js';
import { deployment, edit, map, planOf, type Pair } from './plans.js';

const PLACES = ['a', 'web', 'web-a', 'web/web', 'e/shop', 'z/1', 'tenant-001'];
const namesIn = (plans: ResourcePlan[]) =>
  groupsOf(plans).map(({ members }) => members.map(({ resource }) => resource.name).join());

test("resources' own names, and what does not change, do not part them", () => {
  const cases: Record<string, (own: Own) => Pair[]> = {
    'a name by chance': ({ name }) => [
      [deployment(name, { image: 'web:1' }), deployment(name, { image: 'web:1a' })],
    ],
    'inside longer strings': ({ name, namespace, uid }) =>
      edit({ url: `a${name}web.${namespace}.svc/${uid}` }),
    'keys that sort by the name': ({ name }) => edit({ [`${name}.conf`]: '1', 'm.conf': '2' }),
    'other fields differ': ({ name }) => [
      [deployment('d', { image: '1' }, name.length), deployment('d', { image: '2' }, name.length)],
    ],
    'other lines differ': ({ name }) =>
      edit({ file: `${name.length}\nnew` }, { file: `${name.length}\nold` }),
    'other items differ': ({ name }) => [
      [deployment('d', { args: [`${name.length}`] }), deployment('d', { args: [`${name.length}`, '-v'] })],
    ],
    base64: ({ name }) => edit({ file: btoa(`host=${name}.web`) }),
    'generated passwords': ({ name }) => {
      const password = `password-${name.length}`;
      return [[undefined, map(name, { password: btoa(password) }, 'Secret')], ...edit({ copy: password })];
    },
    'a name that a Secret holds': ({ name }) => [
      [undefined, map(`${name}-auth`, { user: btoa(name) }, 'Secret')],
      ...edit({ user: `is ${name}` }),
    ],
    'what is deleted differs': ({ name }) => [[map(`${name}-old`, { size: `${name.length}` }), undefined]],
    'a generated name and UID': ({ name }) => {
      const metadata = { name: `job-x${name.length}`, generateName: 'job-', uid: `random-${name.length}` };
      return [[undefined, { ...map('', { selector: metadata.uid }), metadata }]];
    },
  };
  for (const [why, pairs] of Object.entries(cases))
    assert.deepEqual(
      groupsOf(PLACES.map((place) => planOf(place, pairs))).map(({ outcome }) => outcome),
      ['changed'],
      why,
    );
});

test('any other difference does', () => {
  const cases: Record<string, [Pair[], Pair[]]> = {
    value: [edit({ k: 'x' }), edit({ k: 'y' })],
    'old value': [edit({ k: 'x' }, { k: 'v' }), edit({ k: 'x' }, { k: 'w' })],
    key: [edit({ k: 'x' }), edit({ l: 'x' })],
    'one more': [edit({ k: 'x' }), edit({ k: 'x', l: 'x' })],
    "each other's names": [edit({ k: '2' }), edit({ k: '1' })],
    'numbers that look like the names': [edit({ k: 1 }), edit({ k: 2 })],
    type: [edit({ k: 3 }), edit({ k: '3' })],
    'empty map': [edit({ k: 'x', l: {} }), edit({ k: 'x' })],
    object: [[[map('x', {}), undefined]], [[map('y', {}), undefined]]],
  };
  for (const [why, [one, other]] of Object.entries(cases))
    assert.deepEqual(namesIn([planOf('1', () => one), planOf('2', () => other)]), ['1', '2'], why);
  // "web" could belong with either, but those two do not belong together.
  const values = { cart: 'web', shop: 'shop', web: 'web' };
  assert.deepEqual(namesIn(Object.entries(values).map(([name, k]) => planOf(name, () => edit({ k })))), [
    'cart,web',
    'shop',
  ]);
});

test('deletions and restarts come first, and failures go by their task', () => {
  const failing = (name: string, task?: string) =>
    planOf(name, () => [], { failure: { task, message: `no ${name.length}` } });
  const changing = (image: string, replicas: number) => (): Pair[] => [
    [deployment('d', { image: 'old' }), deployment('d', { image }, replicas)],
  ];
  const groups = groupsOf([
    planOf('same', () => []),
    failing('a', 'Make a'),
    failing('bb', 'Make bb'),
    failing('c'),
    planOf('scaled', changing('old', 2)),
    planOf('scaled-too', changing('old', 2)),
    planOf('restarted', changing('new', 1)),
    planOf('deleting', () => [[map('old', {}), undefined]]),
  ]);
  assert.deepEqual(
    groups.map(({ members, summary, deletes, restartsPods }) => [
      members.length,
      summary,
      deletes,
      restartsPods,
    ]),
    [
      [1, 'ConfigMap is deleted', true, false],
      [1, 'Deployment image changes', false, true],
      [2, 'Deployment replicas changes', false, false],
      [2, 'failed at the task "Make <name>"', false, false],
      [1, 'failed', false, false],
      [1, 'unchanged', false, false],
    ],
  );
});

test("a task's line parts failures, and what comes before the task parts only those that wait", () => {
  const stopped = (name: string, k: string, path: string, tag?: 'waiting') =>
    planOf(name, () => edit({ k }), { failure: { task: 'fail', path, tag, message: 'no' } });
  const plans = [
    stopped('a', 'X', 'main.yml:1'),
    stopped('b', 'Y', 'main.yml:1'),
    stopped('c', 'X', 'main.yml:5'),
    stopped('d', 'X', 'main.yml:9', 'waiting'),
    stopped('e', 'X', 'main.yml:9', 'waiting'),
    stopped('f', 'Y', 'main.yml:9', 'waiting'),
  ];
  assert.deepEqual(namesIn(plans), ['a,b', 'c', 'd,e', 'f']);
});

// Two letters make names that contain one another, and that occur by chance everywhere.
const word = fc.string({ unit: fc.constantFrom('a', 'b'), minLength: 1, maxLength: 3 });
const places = fc.uniqueArray(
  fc.tuple(word, word).map((pair) => pair.join('/')),
  { minLength: 1, maxLength: 8 },
);
const templates: fc.Arbitrary<Template> = fc.array(
  fc.oneof(word, fc.record({ hole: fc.constantFrom('name', 'namespace', 'uid') })),
  { maxLength: 6 },
);

test('all that one template makes is one group, whatever the names', () => {
  fc.assert(
    fc.property(places, templates, templates, (all, one, other) => {
      const pairs = (own: Own) => edit({ X: fill(one, own), Y: fill(other, own) });
      assert.equal(groupsOf(all.map((place) => planOf(place, pairs))).length, 1);
    }),
    SEED,
  );
});

test('each plan is in one group, one template gives all of a group, and the order of the plans does not matter', () => {
  fc.assert(
    fc.property(places, fc.array(templates, { minLength: 1, maxLength: 3 }), (all, some) => {
      const texts = new Map<ResourcePlan, string>();
      for (const [index, place] of all.entries()) {
        const template = some[index % some.length]!;
        const plan = planOf(place, (own) => edit({ X: fill(template, own) }));
        texts.set(plan, fill(template, plan.own));
      }
      const groups = groupsOf([...texts.keys()]);
      assert.deepEqual(groups, groupsOf([...texts.keys()].reverse()));
      assert.deepEqual(
        groups.flatMap(({ members }) => members.map(({ own }) => `${own.namespace}/${own.name}`)).sort(),
        all.toSorted(),
      );
      for (const { members } of groups) {
        const samples = members.map((plan) => ({ own: plan.own, text: texts.get(plan)! }));
        const template = commonTemplate(samples)!;
        for (const { own, text } of samples) assert.equal(fill(template, own), text);
      }
    }),
    SEED,
  );
});
