// Resources' plans from plain objects, as `plan` makes them.
import { Masker } from '../../../../functions/reconcile/logs/masker.js';
import { comparisonsOf } from '../../../../infra/inspect/diff.js';
import { effectOf } from '../../../../infra/inspect/effects.js';
import type { ResourcePlan } from '../../../../infra/inspect/plan-groups.js';
import type { Own } from '../../../../infra/inspect/template.js';

export type Pair = [before: any, after: any];

/** `place` is `name` or `namespace/name`. */
export function planOf(
  place: string,
  pairs: (own: Own) => Pair[],
  rest: Partial<ResourcePlan> = {},
): ResourcePlan {
  const [name = '', namespace = 'shop'] = place.split('/').reverse();
  const uid = `uid-${Buffer.from(place).toString('hex')}`;
  const all = pairs({ name, namespace, uid }).map((pair) =>
    pair.map((side) => side && { ...side, metadata: { uid: 'of-the-child', namespace, ...side.metadata } }),
  );
  const masker = new Masker();
  for (const side of all.flat()) masker.learn(side);
  const mask = (text: string) => masker.text(text);
  const comparisons = comparisonsOf(
    all.map(([before, after]) => ({ address: { apiVersion: 'v1', plural: 'any' }, before, after })),
    mask,
  );
  return {
    resource: { apiVersion: 'example.com/v1', kind: 'Widget', namespace, name },
    own: { name: mask(name), namespace: mask(namespace), uid },
    finalizer: false,
    changes: comparisons.map(({ change }) => change),
    effects: comparisons.map((one) => effectOf(one, mask)),
    warnings: [],
    ...rest,
  };
}

export const map = (name: string, data: object, kind = 'ConfigMap') => ({
  apiVersion: 'v1',
  kind,
  metadata: { name },
  data,
});

export const deployment = (name: string, container: object, replicas = 1) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: { replicas, template: { spec: { containers: [{ name, ...container }] } } },
});

/** One ConfigMap's data goes from `before` to `after`. */
export const edit = (after: object, before = {}): Pair[] => [[map('c', before), map('c', after)]];
