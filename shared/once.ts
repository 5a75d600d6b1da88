import type { Clock } from './clock.js';

const REMEMBERED = 20_000;

/** Keeps a warning from being repeated. It forgets the oldest, so memory is bounded. */
export class Once {
  private readonly seen = new Set<string>();

  first(key: string): boolean {
    if (this.seen.has(key)) return false;
    this.seen.add(key);
    if (this.seen.size > REMEMBERED) this.seen.delete(this.seen.values().next().value as string);
    return true;
  }

  /** For a warning about something that is tried again and again. */
  firstThisMinute(key: string, clock: Clock): boolean {
    return this.first(`${Math.floor(clock.now() / 60_000)} ${key}`);
  }
}
