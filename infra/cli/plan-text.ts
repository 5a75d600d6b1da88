// The plan of one resource, for a terminal.
import { sep } from 'node:path';
import type { TaskProfile } from '../../functions/reconcile/ansible/profile.js';
import type { Failure } from '../../functions/reconcile/handler.js';
import { headingOf, type Change } from '../inspect/diff.js';
import { paint, printable, table, type Colour } from './output.js';

const LINE_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };

export function diffText(changes: Change[], failure: Failure | undefined): string {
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

/** The message names the task, with its file and line. */
export function failureText({ message, tag }: Failure): string {
  const what = tag === 'waiting' ? 'Not yet: the playbook is waiting' : 'The playbook failed';
  return `${what}, so the plan stops there: ${message.split('\n').map(printable).join('\n')}`;
}

export function fromHere(path: string): string {
  const here = process.cwd() + sep;
  return path.startsWith(here) ? path.slice(here.length) : path;
}

export function profileText(profile: TaskProfile[]): string {
  const rows = profile.map(({ ms, times, task, path, stockBecause }) => [
    (ms / 1000).toFixed(3),
    String(times),
    task,
    fromHere(path),
    stockBecause ?? '',
  ]);
  return `\n${table([['SECONDS', 'TIMES', 'TASK', 'WHERE', 'ON THE STOCK PATH BECAUSE'], ...rows])}`;
}
