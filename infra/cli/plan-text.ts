// The plan of one resource, for a terminal.
import { sep } from 'node:path';
import type { TaskProfile } from '../../functions/reconcile/ansible/profile.js';
import type { RunOutcome } from '../../functions/reconcile/handler.js';
import { headingOf, type Change } from '../inspect/diff.js';
import { paint, printable, table, type Colour } from './output.js';

const LINE_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };

export function diffText(changes: Change[], failure: RunOutcome['failure']): string {
  if (changes.length === 0) return failure ? '' : 'No changes.\n';
  const blocks = changes.map((change) => {
    const lines = change.diff.split('\n').map((line) => paint(LINE_COLOURS[line.charAt(0)], printable(line)));
    return `${paint('bold', printable(headingOf(change)))}\n${lines.join('\n')}\n\n`;
  });
  const counts = (['create', 'change', 'delete'] as const).map(
    (action) => `${changes.filter((change) => change.action === action).length} to ${action}`,
  );
  return `${blocks.join('')}Plan: ${counts.join(', ')}.\n`;
}

export function profileText(profile: TaskProfile[]): string {
  const here = process.cwd() + sep;
  const rows = profile.map(({ ms, times, task, path, stockBecause }) => [
    (ms / 1000).toFixed(3),
    String(times),
    task,
    path.startsWith(here) ? path.slice(here.length) : path,
    stockBecause ?? '',
  ]);
  return `\n${table([['SECONDS', 'TIMES', 'TASK', 'WHERE', 'ON THE STOCK PATH BECAUSE'], ...rows])}`;
}
