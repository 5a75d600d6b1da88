import { setTimeout as sleep } from 'node:timers/promises';

/** Generous, since the machine may be busy: only a failing test waits this long. */
export const DEADLINE_MS = 120_000;

/** Thrown inside `eventually` when waiting longer cannot help. */
export class Hopeless extends Error {}

/** Repeats `check` until it neither throws nor returns false or null, and returns its value. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = DEADLINE_MS, what = check.toString() } = {},
): Promise<Exclude<T, false | null>> {
  const deadline = Date.now() + timeoutMs;
  const timedOut = new Error(`Not within ${timeoutMs / 1000} s: ${what}`);
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 300)) {
    try {
      const value = await check();
      if (value !== false && value !== null) return value as Exclude<T, false | null>;
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      timedOut.cause = error;
    }
    if (Date.now() > deadline) throw timedOut;
    await sleep(pause);
  }
}
