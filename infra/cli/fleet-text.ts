// A fleet's plan on one screen, however many groups it has.
import { gravestFirst, type Group } from '../inspect/plan-groups.js';
import { byClaim, commandFor, nameOf, riskOf, totalsOf, type FleetReport } from './fleet-report.js';
import { paint, printable } from './output.js';
import { fromHere } from './plan-text.js';

/** With the totals, the command and the blank lines, this makes 24. */
const LINES = 20;
const COLUMNS = 110;
const INDENT = ' '.repeat(7);
const WIDTH = COLUMNS - INDENT.length;
const LONGEST_PATH = 44;

/** One group, or several that differ only in their values. */
interface Row extends Group {
  variants: number;
  /** The details are only those of the first. */
  isMixed: boolean;
}

export function fleetText(report: FleetReport): string {
  const groups = report.groups.filter(({ outcome }) => outcome !== 'unchanged');
  const example = groups.find(({ outcome }) => outcome !== 'skipped');
  const parts = [
    paint('bold', printable(totalsOf(report))),
    fitted(groups).join('\n'),
    example && `To see any one in full: ${printable(commandFor(report, example))}`,
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

/** Gives up, in this order: details, groups that differ only in their values, and the least grave groups. */
function fitted(groups: Group[]): string[] {
  // Groups that would read the same, as those that create an object with different contents do, are always one row.
  const exact = folded(groups, ({ summary, details }) => [summary, ...details].join('\n'));
  const rows = folded(groups, ({ summary }) => summary);
  const tries = [
    () => exact.flatMap((row) => linesOf(row, 6, 6)),
    () => exact.flatMap((row) => linesOf(row, 2, 2)),
    () => rows.flatMap((row) => linesOf(row, 2, 4)),
    () => rows.flatMap((row) => linesOf(row, 1, 1)),
  ];
  for (const attempt of tries) {
    const lines = attempt();
    if (lines.length <= LINES) return lines;
  }
  const kept = byClaim(rows).slice(0, Math.floor((LINES - 1) / 2));
  const lines = rows.filter((row) => kept.includes(row)).flatMap((row) => linesOf(row, 0, 1));
  const rest = rows.filter((row) => !kept.includes(row));
  return rest.length > 0 ? [...lines, restLine(rest)] : lines;
}

function folded(groups: Group[], textOf: (group: Group) => string): Row[] {
  const rows = new Map<string, Row>();
  for (const group of groups) {
    const key = `${riskOf(group)} ${group.path} ${textOf(group)}`;
    const row = rows.get(key) ?? { ...group, members: [], variants: 0, isMixed: false };
    const isMixed = row.isMixed || row.details.join() !== group.details.join();
    rows.set(key, {
      ...row,
      members: [...row.members, ...group.members],
      variants: row.variants + 1,
      isMixed,
    });
  }
  return [...rows.values()].sort(gravestFirst);
}

function linesOf(row: Row, detailLines: number, failureLines: number): string[] {
  const { outcome, details, members } = row;
  const colour = outcome === 'failed' || row.deletes ? 'red' : row.restartsPods ? 'yellow' : undefined;
  const shown = details.slice(0, detailLines).map((line, at) => {
    const more =
      at === detailLines - 1 && details.length > detailLines
        ? ` (and ${details.length - detailLines} more)`
        : '';
    return cut(row.isMixed && at === 0 ? `such as ${line}` : line, WIDTH - more.length) + more;
  });
  // A failure's message gets a second line if there is room.
  const message = printable(details[0] ?? '');
  const isLong = outcome === 'failed' && detailLines > 1 && message.length > WIDTH;
  const names = members.map(({ resource }) => nameOf(resource));
  return [
    `${String(members.length).padStart(INDENT.length - 2)}  ${paint(colour, headOf(row))}`,
    ...[
      ...(isLong ? [message.slice(0, WIDTH), cut(message.slice(WIDTH), WIDTH)] : shown),
      ...nameLines(names, outcome === 'failed' ? failureLines : 1).map((line) => paint('cyan', line)),
    ].map((line) => INDENT + line),
  ];
}

function headOf(row: Row): string {
  const risk = riskOf(row) && `[${riskOf(row)}] `;
  const path = printable(fromHere(row.path ?? ''));
  const where = path && ` (${path.length > LONGEST_PATH ? `…${path.slice(1 - LONGEST_PATH)}` : path})`;
  const end = where + (row.variants > 1 ? `, in ${row.variants} ways` : '');
  return `${risk}${cut(row.summary, WIDTH - risk.length - end.length)}${end}`;
}

/** A name is never cut, since it is there to be copied. */
function nameLines(names: string[], most: number): string[] {
  const lines: string[][] = [];
  for (const name of names) {
    const last = lines.at(-1);
    if (last && [...last, name].join(', ').length <= WIDTH - ' and 1000 more'.length) last.push(name);
    else if (lines.length < most) lines.push([name]);
    else break;
  }
  const more = names.length - lines.flat().length;
  return lines.map(
    (line, at) => printable(line.join(', ')) + (more > 0 && at === most - 1 ? ` and ${more} more` : ''),
  );
}

function restLine(rows: Row[]): string {
  const count = (test: (row: Row) => boolean): number =>
    rows.filter(test).reduce((sum, { members }) => sum + members.length, 0);
  const grave = Object.entries({
    delete: count(({ deletes }) => deletes),
    'restart Pods': count(({ restartsPods }) => restartsPods),
    failed: count(({ outcome }) => outcome === 'failed'),
  }).flatMap(([what, number]) => (number > 0 ? `${number} ${what}` : []));
  const total = String(count(() => true)).padStart(INDENT.length - 2);
  return `${total}  in other groups${grave.length > 0 ? ` (${grave.join(', ')})` : ''}. -o json lists them all.`;
}

function cut(text: string, width: number): string {
  const plain = printable(text);
  return plain.length > width ? `${plain.slice(0, width - 1).replace(/[\uD800-\uDBFF]$/, '')}…` : plain;
}
