import type { Reporter } from '../handler.js';
import type { TaskEvent } from './process/invocation.js';

/** `tasks` logs each task's start, its failure, and what `debug` printed. `everything` adds every result. */
export type LogEvents = 'nothing' | 'tasks' | 'everything';

export function taskLogger(reporter: Reporter, level: LogEvents): (event: TaskEvent) => void {
  return ({ status, task, action, path, message }) => {
    const isFailure = status === 'failed' || status === 'unreachable';
    const wanted =
      level === 'everything' ||
      (level === 'tasks' && (status === 'started' || isFailure || message !== undefined));
    if (!wanted) return;
    // A failed task may still be rescued, so it is only a warning. If the run fails, its last line is the error.
    reporter.log[isFailure ? 'warn' : 'info']({ task, action, path, message }, `task ${status}`);
  };
}
