// What a source does to the rollout when it starts: go on, go back, or line the resources up for its revision.
import { isHealthy, type Member, type Wish } from './member.js';
import { listOf, ROLLOUT_VERSION, type RolloutState } from './state.js';

/** The state must fit in an annotation, which holds 256 KiB. Resources beyond these come last. */
export const MAX_LINE = 10_000;

export type Naming = Pick<RolloutState, 'operator' | 'group' | 'kind'>;

export function begin(
  stored: RolloutState | undefined,
  fleet: Member[],
  wish: Wish,
  naming: Naming,
): RolloutState {
  const { revision, now } = wish;
  if (stored?.attempt?.revision === revision) return stored;
  const state: RolloutState =
    stored && describes(stored, fleet)
      ? stored
      : { version: ROLLOUT_VERSION, ...naming, completed: commonest(fleet, revision), line: '' };
  // The line stays, in case another revision comes before those that left have come back.
  if (state.completed === revision) return { ...state, attempt: undefined };
  const line = lineUp(state, fleet);
  const blank = { step: 1, steps: 1, admitted: 0, done: 0, failed: '', failures: [], excused: '' };
  return {
    ...state,
    line: line.join(' '),
    attempt: { revision, startedAt: now, total: line.length, ...blank },
  };
}

/** False if the fleet was upgraded while `rollout` was off. */
function describes({ completed, line }: RolloutState, fleet: Member[]): boolean {
  const lined = new Set(listOf(line));
  return fleet.some(({ id, away, revision }) => !away && (revision === completed || lined.has(id)));
}

/** On a tie the deployed revision loses, so that it goes by steps. */
function commonest(fleet: Member[], deployed: string): string {
  const counts = new Map([[deployed, -0.5]]);
  for (const { revision } of fleet) if (revision) counts.set(revision, (counts.get(revision) ?? 0) + 1);
  return [...counts].reduce((most, one) => (one[1] > most[1] ? one : most))[0];
}

function lineUp({ completed, line }: RolloutState, fleet: Member[]): string[] {
  // The record of one that has left the completed revision no longer says how it was there. The last line does.
  const lined = new Set(listOf(line));
  const hasLeft = ({ revision, last }: Member): boolean =>
    revision !== completed || last?.revision !== completed;
  const rank = (member: Member): number =>
    hasLeft(member) && !isHealthy(member) ? 0 : member.canary ? 1 : 2;
  return fleet
    .filter((member) => !member.away && (hasLeft(member) ? lined.has(member.id) : isHealthy(member)))
    .sort((a, b) => rank(a) - rank(b) || (a.id < b.id ? -1 : 1))
    .slice(0, MAX_LINE)
    .map(({ id }) => id);
}
