// Where a run's time went, task by task.
import type { TaskEvent } from './process/invocation.js';

const MOST_SHOWN = 10;

export interface TaskProfile {
  task: string;
  /** File and line. */
  path: string;
  /** How often the task ran, as one in an included file may. */
  times: number;
  /** Of all those times together. */
  ms: number;
  /** Absent for a task that stayed on the fast path. */
  stockBecause?: string;
}

export class Profile {
  readonly #tasks = new Map<string, TaskProfile>();

  add({ task, path, ms, stockBecause }: TaskEvent): void {
    if (ms === undefined) return;
    // Tasks that Ansible makes up, such as the gathering of facts, may have no line.
    const key = path || task;
    const entry = this.#tasks.get(key) ?? { task, path, times: 0, ms: 0 };
    entry.times++;
    entry.ms += ms;
    if (stockBecause) entry.stockBecause ??= stockBecause;
    this.#tasks.set(key, entry);
  }

  /** The slowest tasks, and every other that left the fast path while some stayed on it. Slowest first. */
  slowest(): TaskProfile[] {
    const all = [...this.#tasks.values()].sort((a, b) => b.ms - a.ms);
    const someWereFast = all.some(({ stockBecause }) => !stockBecause);
    return all
      .filter(({ stockBecause }, index) => index < MOST_SHOWN || (someWereFast && stockBecause))
      .map((entry) => ({ ...entry, ms: Math.round(entry.ms) }));
  }
}
