import type { Logger } from 'pino';
import type { TaskEvent } from '../ansible/process/invocation.js';
import type { Masker } from './masker.js';
import type { RunOptions } from '../run/instance.js';

/** `tasks` logs each task's start, its failure, and what `debug` printed. `everything` adds every result. */
export function taskLogger(
  log: Logger,
  level: RunOptions['logEvents'],
  masker: Masker,
): (event: TaskEvent) => void {
  return ({ status, task, action, path, message }) => {
    const isFailure = status === 'failed' || status === 'unreachable';
    const wanted =
      level === 'everything' ||
      (level === 'tasks' && (status === 'started' || isFailure || message !== undefined));
    if (!wanted) return;
    const fields = { task: masker.text(task), action, path, message: message && masker.text(message) };
    // A failure may yet be rescued; the run's own last line is the error.
    log[isFailure ? 'warn' : 'info'](fields, `task ${status}`);
  };
}
