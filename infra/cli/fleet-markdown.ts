// A fleet's plan as a comment on a pull request. All that comes from the cluster or the playbook is set as code.
import { headingOf } from '../inspect/diff.js';
import type { Group } from '../inspect/plan-groups.js';
import { byClaim, commandFor, nameOf, riskOf, totalsOf, type FleetReport } from './fleet-report.js';
import { printable } from './output.js';
import { fromHere } from './plan-text.js';

/** GitHub takes 65,536 characters in a comment. */
const ROOM = 60_000;
const LONGEST_BLOCK = 4000;

export function fleetMarkdown(report: FleetReport): string {
  const groups = report.groups.filter(({ outcome }) => outcome !== 'unchanged');
  const sections = new Map<Group, string>();
  let room = ROOM;
  for (const group of byClaim(groups)) {
    const text = sectionOf(report, group);
    room -= text.length + 2;
    if (room < 0) break;
    sections.set(group, text);
  }
  const left = groups.length - sections.size;
  const parts = [
    `## Plan for ${totalsOf(report)}`,
    ...groups.flatMap((group) => sections.get(group) ?? []),
    ...(left > 0 ? [`Groups that do not fit here: ${left}. \`-o json\` lists them all.`] : []),
  ];
  return `${parts.join('\n\n')}\n`;
}

function sectionOf(report: FleetReport, group: Group): string {
  const { outcome, summary, path, details, members } = group;
  const where = path ? ` in ${code(fromHere(path))}` : '';
  const risk = riskOf(group) && ` (${riskOf(group)})`;
  const names = members
    .slice(0, outcome === 'failed' ? 100 : 10)
    .map(({ resource }) => code(nameOf(resource)));
  const more = members.length > names.length ? ` and ${members.length - names.length} more` : '';
  const diff = (members[0]?.changes ?? [])
    .map((change) => `# ${headingOf(change)}\n${change.diff}`)
    .join('\n');
  return [
    `### ${members.length}: ${code(summary.slice(0, 300))}${where}${risk}`,
    names.join(', ') + more,
    details.length > 0 && block(details.join('\n'), 'text'),
    diff && `<details><summary>The diff of the first</summary>\n\n${block(diff, 'diff')}\n\n</details>`,
    outcome !== 'skipped' && code(commandFor(report, group)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** More backticks than the text has in a row, so that it cannot end the code. */
function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

function code(text: string): string {
  const fence = fenceFor(text, 1);
  const gap = fence.length > 1 ? ' ' : '';
  return `${fence}${gap}${printable(text)}${gap}${fence}`;
}

function block(text: string, language: string): string {
  const shown = text.length > LONGEST_BLOCK ? `${text.slice(0, LONGEST_BLOCK)}\n…` : text;
  const fence = fenceFor(shown, 3);
  return `${fence}${language}\n${shown.split('\n').map(printable).join('\n')}\n${fence}`;
}
