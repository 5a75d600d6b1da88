// Whether a resource's playbook must run. The source asks this of its watches, and the function of live reads.
// - It compares the record, which is what the last run saw, with what there is now. It counts no changes, so a run's own
//   writes, races, repeated events and restarts need no rule of their own.
// - What is unknown causes no run by itself, and a record that is missing or unfinished always causes one.
// - `now` and the record's times are all the API server's. A stored time that lies ahead is taken for long ago.
import { doubted } from '../clock.js';
import { keyOf, type Identity } from '../kube/objects.js';
import { differingParts, type Fingerprint } from './fingerprint.js';
import { listKey } from './lists.js';
import type { Child, ListRead, RunRecord } from '../records/record.js';
import { changedFields, type ResourceView } from './resource-view.js';

export type Cause =
  | {
      type:
        | 'new'
        | 'deletion'
        | 'unfinished'
        | 'selected'
        | 'run-now'
        | 'revision'
        | 'kinds'
        | 'period'
        | 'retry'
        | 'waiting'
        | 'requeue'
        | 'prune';
    }
  | { type: 'changed'; fields: string[] }
  /** An event that another revision's function has left in the record. */
  | { type: 'requested'; text: string }
  /** Someone removed our finalizer or conditions. */
  | { type: 'removed'; things: string[] }
  | { type: 'list'; list: ListRead }
  | ChildCause;

export type ChildChange =
  | { change: 'deleted' | 'created' | 'replaced' | 'ended' }
  | { change: 'changed'; fields: string[] };
export type ChildCause = { type: 'child'; child: Child } & ChildChange;

export interface Live {
  resource: ResourceView;
  /** `unknown` where we may not look, or have not looked yet. */
  child(child: Child): Fingerprint | 'absent' | 'unknown';
  /** The digest that a list has now, where that is known. */
  list?(list: ListRead): string | undefined;
  /** The revision that the record must have, if any. */
  revision?: string;
  /** What `servedAs` says of the kinds of `wakeOnRead`, once that is known. */
  inputKinds?: string;
  /** The rollout of our revision has not reached the resource, and the code that should serve it is gone. */
  held?: boolean;
  /** And that rollout has halted. */
  halted?: boolean;
}

/** From this many rounds on, two writers are taken to be undoing each other. */
export const FIGHT_ROUNDS = 5;
const MAX_FIGHT_DELAY_MS = 5 * 60_000;
/** From this many rounds on, runs are taken to be causing one another. It takes longer to be sure than of a fight. */
export const LOOP_ROUNDS = 10;
const MAX_LOOP_DELAY_MS = 60_000;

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
  const isHeld = live.held && !resource.deleting;
  const own = resourceCauses(record, resource);
  const causes = isHeld
    ? own.filter((cause) => goesAhead(cause, record, live))
    : [...own, ...childCauses(record, live), ...listCauses(record, live), ...operatorCauses(record, live)];
  const candidates = [
    ...causes.map((cause) => ({ at: notBefore(record, cause), cause })),
    ...(isHeld ? [] : timers(record, resource)),
  ];
  // Every wait counts from the end of the last run.
  const { concludedAt = 0 } = record;
  const errorMs = concludedAt - doubted(concludedAt, now);
  const times = candidates.map(({ at, cause }) => ({ at: at - errorMs, cause }));
  return times.find(({ at }) => at <= now) ?? times.sort((a, b) => a.at - b.at)[0];
}

/** Whether the run need not wait for the resource's turn in a rollout. */
function goesAhead(cause: Cause, record: RunRecord, { halted, resource }: Live): boolean {
  if (halted) return cause.type === 'run-now';
  return cause.type === 'changed' ? isEdit(cause.fields, record, resource) : isAsked(cause, record);
}

/** An upgrade changes a resource too, by a new default in the CRD or a new setting. That raises no generation. */
export function isEdit(fields: string[], record: RunRecord, resource: ResourceView): boolean {
  const isInBoth = (field: string): boolean => field in record.parts && field in resource.parts;
  if (!isInBoth('generation')) return fields.some((field) => field !== 'generation');
  return ['generation', 'annotations'].some((field) => fields.includes(field) && isInBoth(field));
}

/** Whether the resource itself asks for the run. */
export function isAsked({ type }: Cause, record: RunRecord | undefined): boolean {
  return type === 'unfinished' ? !record?.routine : ['new', 'changed', 'deletion', 'run-now'].includes(type);
}

/** Whether what the playbook is to do may differ from the last run's. */
export function isChange(cause: Cause | undefined): boolean {
  return ['new', 'changed', 'deletion', 'run-now', 'revision'].includes(cause?.type ?? '');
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

/** It was deleted after it left the selector, so it waits for a finalizer that will not run. Nobody has said so yet. */
export function isStranded(record: RunRecord | undefined, { resource }: Live): boolean {
  const { selected, deleting, finalizer, uid } = resource;
  return !selected && deleting && finalizer && record?.uid === uid && !record.stranded;
}

/** How the cluster serves some kinds. When that changes, what a run read of them must be read again. */
export function servedAs(kinds: { apiVersion: string; plural: string; namespaced: boolean }[]): string {
  return kinds
    .map(({ apiVersion, plural, namespaced }) => `${apiVersion}/${plural}${namespaced ? '' : ':cluster'}`)
    .join();
}

/** The object whose change is the cause, if one is. */
export function driverOf(resource: Identity, cause: Cause | undefined): string | undefined {
  if (cause?.type === 'child') return keyOf(cause.child);
  if (cause?.type === 'list') return listKey(cause.list);
  return cause?.type === 'changed' || cause?.type === 'removed' ? keyOf(resource) : undefined;
}

/** Causes that someone waits for go ahead of those that time brings. */
export function isUrgent({ type }: Cause): boolean {
  return !['period', 'retry', 'waiting', 'requeue', 'prune', 'revision'].includes(type);
}

export function fightDelayMs(rounds: number): number {
  return rounds < FIGHT_ROUNDS ? 0 : Math.min(MAX_FIGHT_DELAY_MS, 2000 * 2 ** (rounds - FIGHT_ROUNDS));
}

export function loopDelayMs(rounds: number): number {
  return rounds < LOOP_ROUNDS ? 0 : Math.min(MAX_LOOP_DELAY_MS, 2000 * 2 ** (rounds - LOOP_ROUNDS));
}

function resourceCauses(record: RunRecord, resource: ResourceView): Cause[] {
  const causes: Cause[] = [];
  if (resource.deleting && !record.finalizing) causes.push({ type: 'deletion' });
  const fields = changedFields(record.parts, resource);
  if (fields.length > 0) causes.push({ type: 'changed', fields });
  if (record.unfinished) causes.push({ type: 'unfinished' });
  if (record.deselected) causes.push({ type: 'selected' });
  if (resource.runNow !== undefined && resource.runNow !== record.runNow) causes.push({ type: 'run-now' });
  if (record.requested) causes.push({ type: 'requested', text: record.requested });
  // Only what the last run left there counts, so what the cluster refuses or prunes is not tried for ever.
  const things = record.kept?.filter((thing) => !resource.kept.includes(thing)) ?? [];
  if (things.length > 0) causes.push({ type: 'removed', things });
  return causes;
}

function operatorCauses({ revision, inputKinds }: RunRecord, live: Live): Cause[] {
  if (live.revision && live.revision !== revision) return [{ type: 'revision' }];
  const areKnown = inputKinds !== undefined && live.inputKinds !== undefined;
  return areKnown && inputKinds !== live.inputKinds ? [{ type: 'kinds' }] : [];
}

function childCauses(record: RunRecord, live: Live): ChildCause[] {
  return record.children.flatMap((child) => {
    const found = child.unwatched ? 'unknown' : live.child(child);
    const change = found === 'unknown' ? undefined : childChange(child, found);
    return change ? [{ type: 'child' as const, child, ...change }] : [];
  });
}

function listCauses({ lists = [] }: RunRecord, live: Live): Cause[] {
  return lists
    .filter((list) => (live.list?.(list) ?? list.digest) !== list.digest)
    .map((list) => ({ type: 'list', list }));
}

function childChange(child: Child, live: Fingerprint | 'absent'): ChildChange | undefined {
  if (live === 'absent')
    return child.instance === undefined || child.spent ? undefined : { change: 'deleted' };
  if (child.instance === undefined) return { change: 'created' };
  if (child.instance !== live.instance) return { change: 'replaced' };
  if (live.ended && !child.ended) return { change: 'ended' };
  const fields = contentCounts(child, live)
    ? [...differingParts(child.parts, live.parts), ...lostMarks(child, live)]
    : [];
  if (child.status !== undefined && ![live.status, live.wholeStatus].includes(child.status))
    fields.push('status');
  return fields.length > 0 ? { change: 'changed', fields } : undefined;
}

function contentCounts({ mode, outsiders = [], fields = [] }: Child, live: Fingerprint): boolean {
  if (mode !== 'shared') return mode !== 'once';
  // Whoever only removes a field is not listed among the object's writers.
  const present = new Set(live.fields);
  return (
    (live.outsiders?.some((write) => !outsiders.includes(write)) ?? true) ||
    fields.some((field) => !present.has(field))
  );
}

function lostMarks({ marks = [] }: Child, live: Fingerprint): string[] {
  const lost = marks.filter((mark) => !live.marks.includes(mark));
  return ['labels', 'annotations'].filter((type) => lost.some((mark) => mark.startsWith(type.charAt(0))));
}

/** Only the objects that drive a fight or a loop have to wait. Any other change runs at once. */
function notBefore({ resource, contest, loop, concludedAt = 0 }: RunRecord, cause: Cause): number {
  const driver = driverOf(resource, cause);
  if (driver === undefined) return 0;
  const delay = Math.max(
    contest && [contest.child, ...(contest.others ?? [])].includes(driver) ? fightDelayMs(contest.rounds) : 0,
    loop?.drivers.includes(driver) ? loopDelayMs(loop.rounds) : 0,
  );
  return delay > 0 ? concludedAt + delay : 0;
}

function timers(
  { next, permanent, waiting, spared, concludedAt = 0 }: RunRecord,
  { periodMs }: ResourceView,
): { at: number; cause: Cause }[] {
  if (permanent) return [];
  const retry = (waiting && 'waiting') ?? (spared && 'prune') ?? 'retry';
  const set: { at: number; cause: Cause }[] = next
    ? [{ at: next.at, cause: { type: next.why === 'retry' ? retry : next.why } }]
    : [];
  // requeue_after takes the period's place; a retry does not put the period off.
  if (next?.why === 'requeue' || periodMs <= 0) return set;
  return [...set, { at: concludedAt + periodMs, cause: { type: 'period' } }];
}
