// One resource, as a rollout sees it.
import type { ResourceView } from '../due/resource-view.js';
import type { Identity } from '../kube/objects.js';
import { lastConcluded, type Concluded, type Ready, type RunRecord } from '../records/record.js';
import { formatDuration } from '../watches/duration.js';
import type { RolloutSettings } from '../watches/watch.js';
import { idOf } from './state.js';

export interface Member {
  id: string;
  uid: string;
  resource: Identity;
  canary: boolean;
  /** Paused, outside the selector, or being deleted: no revision can be tried on it. */
  away: boolean;
  /** That of its last run, which may be under way. */
  revision?: string;
  last?: Concluded;
  ready?: Ready;
}

/** What a source asks of a rollout, at one moment. */
export interface Wish {
  revision: string;
  settings: RolloutSettings;
  /** `soloist.ready` is on. */
  needsReady: boolean;
  now: number;
}

/** How a resource has taken the wished revision. `why` is a failure's. */
export type Standing = 'untried' | 'done' | { why: string };

export function memberOf(resource: Identity, view: ResourceView, stored: RunRecord | undefined): Member {
  const record = stored?.uid === view.uid ? stored : undefined;
  return {
    id: idOf(view.uid),
    uid: view.uid,
    resource,
    canary: view.canary ?? false,
    away: view.paused || view.deleting || !view.selected,
    revision: record?.revision,
    last: record && lastConcluded(record),
    ready: record?.ready,
  };
}

export function isHealthy({ last, ready }: Member): boolean {
  return last?.failed === false && (ready?.status ?? 'True') === 'True';
}

/** `untried` covers one whose first run has not ended, and one that still has time to become Ready. */
export function standingOf(member: Member, { revision, settings, needsReady, now }: Wish): Standing {
  const { last, ready } = member;
  if (member.revision !== revision) return 'untried';
  const hasRun = last?.revision === revision;
  if (hasRun && last.failed) return { why: 'its run failed' };
  if (hasRun && (!needsReady || ready?.status === 'True')) return 'done';
  if (member.away || !ready || now - ready.since < settings.timeoutMs) return 'untried';
  return { why: `not Ready within ${formatDuration(settings.timeoutMs)}: ${ready.message}` };
}
