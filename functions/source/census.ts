// The state of each resource in one word, for the gauge that counts them.
import type { ResourceView } from '../../shared/due/resource-view.js';
import { lastConcluded, type RunRecord } from '../../shared/records/record.js';

const STATES = ['deleting', 'paused', 'new', 'failed', 'waiting', 'unready', 'held', 'healthy'] as const;

export interface Counted {
  view?: ResourceView;
  entry?: { record?: RunRecord };
  /** It waits for its turn in a rollout. */
  isHeld: boolean;
}

/** Every state is there, so that an alert sees a series at zero before it rises. */
export function census(resources: Iterable<Counted>): Record<string, number> {
  const counts = Object.fromEntries(STATES.map((state) => [state, 0]));
  for (const { view, entry, isHeld } of resources) {
    if (!view?.selected) continue;
    const state = stateOf(view, entry?.record?.uid === view.uid ? entry.record : undefined, isHeld);
    counts[state] = (counts[state] ?? 0) + 1;
  }
  return counts;
}

function stateOf(
  view: ResourceView,
  record: RunRecord | undefined,
  isHeld: boolean,
): (typeof STATES)[number] {
  if (view.deleting) return 'deleting';
  if (view.paused) return 'paused';
  const last = record && lastConcluded(record);
  if (!last) return 'new';
  if (last.failed) return 'failed';
  if (last.waitingSince !== undefined) return 'waiting';
  if (record.ready && record.ready.status !== 'True') return 'unready';
  return isHeld ? 'held' : 'healthy';
}
