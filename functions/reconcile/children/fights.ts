import { lastWriter } from '../../../shared/due/cause.js';
import { fightDelayMs, type Cause } from '../../../shared/due/due.js';
import type { RunRecord } from '../../../shared/records/record.js';
import { keyOf, type KubeObject } from '../../../shared/kube/objects.js';
import { otherOwner, type Owner } from '../proxy/ownership.js';

/** A change that comes later than this after our repair is a new matter. */
const ROUND_MS = 30_000;

export interface Round {
  owner: Owner;
  cause: Cause | undefined;
  /** The child that caused the run, as the run found it. */
  changed: KubeObject | undefined;
  /** The run wrote that child back. */
  repaired: boolean;
  startedAt: number;
}

/** Counts the runs in a row in which someone changed one child and the playbook changed it back. */
export function nextFight({ contest, concludedAt = 0 }: RunRecord, round: Round): RunRecord['contest'] {
  const { cause, startedAt } = round;
  const ongoing =
    contest && startedAt - concludedAt < fightDelayMs(contest.rounds) + ROUND_MS ? contest : undefined;
  // A period that passes meanwhile neither ends a contest nor adds to it.
  if (cause?.type !== 'child') return cause?.type === 'period' ? ongoing : undefined;
  if (!round.repaired || cause.change === 'ended') return undefined;
  const child = keyOf(cause.child);
  return { child, rounds: ongoing?.child === child ? ongoing.rounds + 1 : 1, rival: rivalOf(round) };
}

function rivalOf({ owner, cause, changed }: Round): string {
  if (cause?.type !== 'child' || cause.change !== 'changed' || !changed) return 'whoever deletes it';
  const manager = lastWriter(changed, cause.fields) ?? 'an unknown writer';
  const sibling = otherOwner(owner, changed.metadata);
  return sibling ? `${owner.kind} ${sibling} (as ${manager})` : manager;
}
