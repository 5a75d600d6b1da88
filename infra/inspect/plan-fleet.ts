// Plans every resource that matches. One that cannot be planned is a failure of its own, and the others go on.
import pMap from 'p-map';
import type { Preview } from '../../functions/reconcile/plan/preview.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { hasStatus, withQuery, type Kube } from '../../shared/kube/client.js';
import { pathOf, type ApiKind } from '../../shared/kube/discovery.js';
import { identityOf, type Identity } from '../../shared/kube/objects.js';
import { formatDuration } from '../../shared/watches/duration.js';
import { matches } from '../../shared/watches/selector.js';
import { comparisonsOf } from './diff.js';
import { effectOf } from './effects.js';
import type { ResourcePlan } from './plan-groups.js';
import { isLeaving, type PlanSubject } from './plan-subject.js';

export interface Fleet extends Omit<PlanSubject, 'resource'> {
  kube: Kube;
  concurrency: number;
  /** Ends the plans that are under way, and starts no more. */
  signal: AbortSignal;
  preview(subject: PlanSubject, warn: (message: string) => void, signal: AbortSignal): Promise<Preview>;
  /** One more is done. */
  planned(): void;
}

export async function matching(
  kube: Kube,
  kind: ApiKind,
  namespace: string | undefined,
  labelSelector = '',
): Promise<Identity[]> {
  const found: Identity[] = [];
  try {
    await kube.list(withQuery(pathOf(kind, namespace), { labelSelector }), (one) =>
      found.push(identityOf(one)),
    );
  } catch (error) {
    if (hasStatus(error, 400) && labelSelector)
      throw new UserError(`-l is no label selector: ${error.message}. Write one such as tier=gold,zone!=a.`);
    if (hasStatus(error, 403))
      throw new UserError(
        `${error.message}. Ask for that right, or pass -n with a namespace where you have it.`,
      );
    throw error;
  }
  return found;
}

export async function planAll(fleet: Fleet, resources: Identity[]): Promise<ResourcePlan[]> {
  const plans: ResourcePlan[] = [];
  const planOne = async (resource: Identity): Promise<void> => {
    if (fleet.signal.aborted) return;
    const own = { name: resource.name, namespace: resource.namespace ?? '', uid: '' };
    const blank: ResourcePlan = { resource, own, finalizer: false, changes: [], effects: [], warnings: [] };
    const found = await findings(fleet, blank).catch((error: unknown) => ({
      failure: { message: `It cannot be planned: ${messageOf(error)}` },
    }));
    plans.push({ ...blank, ...found });
    fleet.planned();
  };
  await pMap(resources, planOne, { concurrency: fleet.concurrency });
  if (fleet.signal.aborted) throw new UserError('The plan was stopped before it was complete.', 1);
  return plans;
}

async function findings(
  fleet: Fleet,
  { resource: identity, own }: ResourcePlan,
): Promise<Partial<ResourcePlan>> {
  const { kube, kind, watch } = fleet;
  // Minutes may have passed since the list.
  const resource = await kube.find(pathOf(kind, identity.namespace, identity.name));
  if (!resource || isLeaving({ watch, kind, resource })) return { skipped: 'being deleted' };
  if (!matches(watch.selector, resource.metadata.labels)) return { skipped: "outside the watch's selector" };

  const { timeoutMs } = watch.soloist;
  const late = new AbortController();
  const timer = timeoutMs
    ? kube.clock.after(timeoutMs, () => late.abort(`soloist.timeout is ${formatDuration(timeoutMs)}`))
    : undefined;
  const warnings = new Set<string>();
  const { finalizing, failure, planned, mask } = await fleet
    .preview(
      { watch, kind, resource },
      (message) => warnings.add(message),
      AbortSignal.any([fleet.signal, late.signal]),
    )
    .finally(() => timer?.cancel());
  const comparisons = comparisonsOf(planned, mask);
  return {
    own: { name: mask(own.name), namespace: mask(own.namespace), uid: mask(resource.metadata.uid) },
    finalizer: finalizing,
    changes: comparisons.map(({ change }) => change),
    effects: comparisons.map((one) => effectOf(one, mask)),
    failure,
    warnings: [...warnings],
  };
}
