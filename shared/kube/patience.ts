// The one policy for Soloist's own requests: how long each may take, and when it is sent again.
// A playbook's requests are not covered. They pass the proxy once, and its own client decides.
import type { Headers } from './transport.js';

/** How long the API server may be silent in one attempt, unless the caller gives a shorter deadline. */
export const SILENCE_MS = 15_000;

const MAX_ATTEMPTS = 10;
const MAX_UNANSWERED_ATTEMPTS = 4;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 2000;
/** No attempt begins later than this after the first. */
const BUDGET_MS = 30_000;

export interface Attempt {
  method: string;
  /** Counted from 1. */
  number: number;
  /** Since the first attempt began. */
  elapsedMs: number;
  /** Giving up would cost a run, so an API server that is away is waited for about as long as a restart takes. */
  insists?: boolean;
  /** Absent when the connection failed, or the server was silent. */
  answer?: { status: number; headers: Headers };
}

/** How long to wait before the request is sent again. Nothing, if it is not to be. */
export function pauseAfter(attempt: Attempt): number | undefined {
  const pause = attempt.answer ? refused(attempt, attempt.answer) : unanswered(attempt);
  const inTime = pause !== undefined && attempt.elapsedMs + pause <= BUDGET_MS;
  return inTime && attempt.number < MAX_ATTEMPTS ? pause : undefined;
}

/** A server error gets one more try. Longer waits are for the resource's own back-off, where they hold up no other. */
function refused(
  { method, number }: Attempt,
  { status, headers }: NonNullable<Attempt['answer']>,
): number | undefined {
  const seconds = /^\d+$/.exec(String(headers['retry-after']))?.[0];
  if (seconds !== undefined && (status === 429 || status >= 500)) return Number(seconds) * 1000;
  if (status === 429) return 1000;
  return status >= 500 && number === 1 && method !== 'PATCH' ? 0 : undefined;
}

/**
 * The server may have acted on a request that got no answer. Our PUTs and DELETEs name the version that they replace,
 * and our POSTs the object's name, so a second copy is refused as a conflict. A PATCH need not be so guarded.
 */
function unanswered({ method, number, insists }: Attempt): number | undefined {
  if (method === 'PATCH' || (number >= MAX_UNANSWERED_ATTEMPTS && !insists)) return undefined;
  return Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (number - 1));
}
