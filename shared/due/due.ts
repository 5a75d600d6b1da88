import { keyOf } from '../kube/objects.js';
import { differingParts, type Fingerprint } from './fingerprint.js';
import type { Child, RunRecord } from '../records/record.js';
import type { ResourceView } from './resource-view.js';

export type Cause =
  | {
      type:
        | 'new'
        | 'deletion'
        | 'unfinished'
        | 'selected'
        | 'run-now'
        | 'revision'
        | 'period'
        | 'retry'
        | 'requeue';
    }
  | { type: 'changed'; fields: string[] }
  | ChildCause;

export type ChildChange =
  { change: 'deleted' | 'created' | 'replaced' | 'ended' } | { change: 'changed'; fields: string[] };
export type ChildCause = { type: 'child'; child: Child } & ChildChange;

export interface Live {
  resource: ResourceView;
  /** `unknown` where we may not look, or have not looked yet. */
  child(child: Child): Fingerprint | 'absent' | 'unknown';
  /** The revision that the record must have, if any. */
  revision?: string;
}

/** From this many rounds on, two writers are taken to be undoing each other. */
export const FIGHT_ROUNDS = 5;
const MAX_FIGHT_DELAY_MS = 5 * 60_000;

/** Why a run is due now, if one is. It judges by level, so asking twice, late or after a restart gives the same answer. */
export function due(record: RunRecord | undefined, live: Live, now: number): Cause | undefined {
  const next = nextRun(record, live, now);
  return next && next.at <= now ? next.cause : undefined;
}

/** The run that is due, else the one that time alone will bring. The lock is not looked at. */
export function nextRun(
  record: RunRecord | undefined,
  live: Live,
  now: number,
): { at: number; cause: Cause } | undefined {
  const { resource } = live;
  if (!isRunnable(resource)) return undefined;
  if (record?.uid !== resource.uid)
    return { at: now, cause: { type: resource.deleting ? 'deletion' : 'new' } };
  const change = resourceChange(record, resource);
  if (change) return { at: now, cause: change };

  const candidates = [
    ...childCauses(record, live).map((cause) => ({ at: notBefore(record, cause), cause })),
    ...(live.revision && live.revision !== record.revision
      ? [{ at: now, cause: { type: 'revision' } as const }]
      : []),
    ...timers(record, resource),
  ];
  return candidates.find(({ at }) => at <= now) ?? candidates.sort((a, b) => a.at - b.at)[0];
}

export function isRunnable({ selected, deleting, finalizer, paused }: ResourceView): boolean {
  return selected && (deleting ? finalizer : !paused);
}

/** The revisions must agree, or two operators that share a name and split the resources by label would fight. */
export function leftSelector(record: RunRecord | undefined, { resource, revision }: Live): boolean {
  return (
    !resource.selected && record?.uid === resource.uid && !record.deselected && record.revision === revision
  );
}

/** Causes that someone waits for go ahead of those that time brings. */
export function isUrgent({ type }: Cause): boolean {
  return type !== 'period' && type !== 'retry' && type !== 'requeue' && type !== 'revision';
}

export function fightDelayMs(rounds: number): number {
  return rounds < FIGHT_ROUNDS ? 0 : Math.min(MAX_FIGHT_DELAY_MS, 2000 * 2 ** (rounds - FIGHT_ROUNDS));
}

function resourceChange(record: RunRecord, resource: ResourceView): Cause | undefined {
  if (resource.deleting && !record.finalizing) return { type: 'deletion' };
  const fields = differingParts(record.parts, resource.parts);
  if (fields.length > 0) return { type: 'changed', fields };
  if (record.unfinished) return { type: 'unfinished' };
  if (record.deselected) return { type: 'selected' };
  if (resource.runNow !== undefined && resource.runNow !== record.runNow) return { type: 'run-now' };
  return undefined;
}

function childCauses(record: RunRecord, live: Live): ChildCause[] {
  return record.children.flatMap((child) => {
    const found = live.child(child);
    const change = found === 'unknown' ? undefined : childChange(child, found);
    return change ? [{ type: 'child' as const, child, ...change }] : [];
  });
}

function childChange(child: Child, live: Fingerprint | 'absent'): ChildChange | undefined {
  if (live === 'absent') return child.instance === undefined ? undefined : { change: 'deleted' };
  if (child.instance === undefined) return { change: 'created' };
  if (child.instance !== live.instance) return { change: 'replaced' };
  if (live.ended && !child.ended) return { change: 'ended' };
  const fields = contentCounts(child, live)
    ? [...differingParts(child.parts, live.parts), ...lostMarks(child, live)]
    : [];
  if (child.status !== undefined && child.status !== live.status) fields.push('status');
  return fields.length > 0 ? { change: 'changed', fields } : undefined;
}

function contentCounts({ mode, outsiders = [] }: Child, live: Fingerprint): boolean {
  if (mode === 'shared') return live.outsiders?.some((write) => !outsiders.includes(write)) ?? true;
  return mode !== 'once';
}

function lostMarks({ marks = [] }: Child, live: Fingerprint): string[] {
  const lost = marks.filter((mark) => !live.marks.includes(mark));
  return ['labels', 'annotations'].filter((type) => lost.some((mark) => mark.startsWith(type.charAt(0))));
}

function notBefore({ contest, concludedAt = 0 }: RunRecord, { child }: ChildCause): number {
  const delay = contest?.child === keyOf(child) ? fightDelayMs(contest.rounds) : 0;
  return delay > 0 ? concludedAt + delay : 0;
}

function timers(
  { next, concludedAt = 0 }: RunRecord,
  { periodMs }: ResourceView,
): { at: number; cause: Cause }[] {
  const set = next ? [{ at: next.at, cause: { type: next.why } }] : [];
  // requeue_after takes the period's place; a retry does not put the period off.
  if (next?.why === 'requeue' || periodMs <= 0) return set;
  return [...set, { at: concludedAt + periodMs, cause: { type: 'period' } }];
}
