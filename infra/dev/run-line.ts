import type { Changes } from '../../functions/reconcile/children/deeds.js';
import { describe } from '../../shared/kube/objects.js';
import { paint, printable, type Colour } from '../cli/output.js';

/** The log line `run finished`. */
export interface Finished {
  time: string;
  kind: string;
  namespace?: string;
  name: string;
  cause: string;
  outcome: string;
  durationMs: number;
  changes?: Changes;
  /** Both name the task, with its file and line. */
  error?: string;
  waitingFor?: string;
}

const COLOURS: Record<string, Colour> = { succeeded: 'green', failed: 'red' };

/** Files are named relative to `folder`. */
export function runLine(run: Finished, folder: string): string {
  const time = new Date(run.time).toTimeString().slice(0, 8);
  const outcome = paint(COLOURS[run.outcome] ?? 'yellow', run.outcome);
  const reason = (run.error ?? run.waitingFor)?.replaceAll(`(${folder}/`, '(');
  const error = reason ? `. ${reason.replace(/\s+/g, ' ').trim()}` : '';
  const rest = `${(run.durationMs / 1000).toFixed(1)}s (${run.cause}): ${changesText(run.changes)}${error}`;
  return `${time} ${printable(describe({ apiVersion: '', ...run }))} ${outcome} in ${printable(rest)}`;
}

function changesText({ more, ...deeds }: Changes = {}): string {
  const parts = Object.entries(deeds).map(([deed, objects]) => `${deed} ${objects.join(', ')}`);
  return [...parts, ...(more ? [`and ${more} more`] : [])].join('; ') || 'changed nothing';
}
