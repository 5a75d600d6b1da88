// Whose turn it is. Source and function both ask this, so no event can jump the queue.
import type { RunRecord } from '../records/record.js';
import { idOf, listOf, wantedRevision, type RolloutState } from './state.js';

/** Whether the resource with this UID may be moved to the revision. */
export type Gate = (uid: string) => boolean;

export function gateOf(state: RolloutState | undefined, revision: string): Gate {
  if (!state || wantedRevision(state) !== revision) return () => false;
  const { attempt } = state;
  if (!attempt) return () => true;
  if (attempt.paused || attempt.halted) return () => false;
  const admitted = new Set(listOf(state.line).slice(0, attempt.admitted));
  return (uid) => admitted.has(idOf(uid));
}

/** Only a resource that another revision has run can have to wait. */
export function isBehind(record: RunRecord | undefined, uid: string, revision: string): boolean {
  return record?.uid === uid && record.revision !== revision;
}
