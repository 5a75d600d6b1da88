import type { Receipt } from './delivery.js';

export interface Route {
  startsJob: boolean;
  /** The least time that an accepted event is given to start a run. */
  resendAfterMs?: number;
}

/** How long to wait before sending again, when the `attempt`th event for the same state has had no effect. */
export function resendDelayMs(
  receipt: Receipt | undefined,
  attempt: number,
  { startsJob, resendAfterMs = 0 }: Route,
  jitter: number,
): number {
  const [first, last] = range(receipt, startsJob);
  const delay = Math.min(last, first * 2 ** (attempt - 1)) * (1 - jitter / 4);
  return isUnderWay(receipt) ? Math.max(delay, resendAfterMs) : delay;
}

/** It is on its way, or being run; only the record will tell. */
export function isUnderWay(receipt: Receipt | undefined): boolean {
  return (
    receipt !== undefined && receipt.status >= 200 && receipt.status < 300 && receipt.outcome === undefined
  );
}

function range(receipt: Receipt | undefined, startsJob: boolean): [first: number, last: number] {
  // Every event for a JobSink costs a Pod, and a Pod takes a while to start.
  if (isUnderWay(receipt)) return startsJob ? [30_000, 300_000] : [2000, 10_000];
  // The function has read what is there, and our watches have yet to show it.
  if (receipt?.outcome !== undefined) return [500, 60_000];
  return [250, 5000];
}
