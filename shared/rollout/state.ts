// What the cluster remembers of one watch's rollout. docs/upgrading.md describes the format.
import { z } from 'zod';

export const ROLLOUT_VERSION = 1;

/** Resources' ids, joined with spaces, which takes less room than a list. */
const ids = z.string();

const failureSchema = z.object({
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string(),
  why: z.string(),
});

const attemptSchema = z.object({
  revision: z.string(),
  startedAt: z.number(),
  /** How many resources were in line at the start. Shares are of this number. */
  total: z.number(),
  /** From 1. */
  step: z.number(),
  steps: z.number(),
  /** So many of the line, from its head, may run. */
  admitted: z.number(),
  /** How many of those have succeeded, and are Ready if that is asked. */
  done: z.number(),
  /** When the step's soak began, and when it will end. */
  soak: z.object({ since: z.number(), until: z.number() }).optional(),
  paused: z.boolean().optional(),
  halted: z.boolean().optional(),
  /** The failures that count, and the first few of them in words. */
  failed: ids,
  failures: z.array(failureSchema),
  /** Failures that `rollout resume` has overridden. */
  excused: ids,
});

const stateSchema = z.object({
  version: z.literal(ROLLOUT_VERSION),
  operator: z.string(),
  group: z.string(),
  kind: z.string(),
  completed: z.string(),
  /** The resources that were healthy at the completed revision, in the order in which a new one reaches them. */
  line: ids,
  /** Absent while the completed revision is the one that is deployed. */
  attempt: attemptSchema.optional(),
});

export type Failure = z.infer<typeof failureSchema>;
export type Attempt = z.infer<typeof attemptSchema>;
export type RolloutState = z.infer<typeof stateSchema>;

/** Nothing, for a state that cannot be read: the source starts afresh from the records. */
export function parseRollout(text: string | undefined): RolloutState | undefined {
  try {
    return stateSchema.safeParse(JSON.parse(text ?? '')).data;
  } catch {
    return undefined;
  }
}

/** The end of a UID is random, and enough to tell a fleet's resources apart. */
export function idOf(uid: string): string {
  return uid.slice(-10);
}

export function listOf(joined: string): string[] {
  return joined ? joined.split(' ') : [];
}

/** The revision that the last source to start has asked for. */
export function wantedRevision({ attempt, completed }: RolloutState): string {
  return attempt?.revision ?? completed;
}

export function paused(state: RolloutState): RolloutState {
  return state.attempt ? { ...state, attempt: { ...state.attempt, paused: true } } : state;
}

/** Ends a pause, and a halt too: what has failed so far no longer counts. */
export function resumed(state: RolloutState): RolloutState {
  const { attempt } = state;
  if (!attempt?.halted) return attempt ? { ...state, attempt: { ...attempt, paused: undefined } } : state;
  const excused = [...listOf(attempt.excused), ...listOf(attempt.failed)].join(' ');
  return {
    ...state,
    attempt: { ...attempt, paused: undefined, halted: undefined, excused, failed: '', failures: [] },
  };
}
