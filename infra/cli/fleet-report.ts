// What the forms of a fleet's plan have in common, and the one in JSON.
import { join } from 'shlex';
import type { Identity } from '../../shared/kube/objects.js';
import type { Group, Outcome } from '../inspect/plan-groups.js';

export interface FleetReport {
  kind: string;
  groups: Group[];
  /** The kind as the user wrote it, and those of their flags that the plan of one resource needs too. */
  word: string;
  flags: string[];
}

export function countsOf(groups: Group[]): Record<Outcome, number> {
  const counts = { unchanged: 0, changed: 0, failed: 0, waiting: 0, skipped: 0 };
  for (const { outcome, members } of groups) counts[outcome] += members.length;
  return counts;
}

/** "300 Widget resources: 212 unchanged, 86 would change, 2 failed." */
export function totalsOf({ kind, groups }: FleetReport): string {
  const counts = Object.entries(countsOf(groups)).filter(([, count]) => count > 0);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const parts = counts.map(
    ([outcome, count]) => `${count} ${outcome === 'changed' ? 'would change' : outcome}`,
  );
  return `${total} ${kind} resource${total === 1 ? '' : 's'}${total > 0 ? ': ' : ''}${parts.join(', ')}.`;
}

/** Who gets room where it is short. Failures and the rest take turns, so that neither crowds the other out. */
export function byClaim<T extends Group>(groups: T[]): T[] {
  const failures = groups.filter(({ outcome }) => outcome === 'failed');
  const others = groups.filter(({ outcome }) => outcome !== 'failed');
  return groups.flatMap((_group, at) => [others[at], failures[at]]).filter((group) => group !== undefined);
}

export function riskOf({ deletes, restartsPods }: Group): string {
  return [deletes && 'deletes', restartsPods && 'restarts Pods'].filter(Boolean).join(', ');
}

export function nameOf({ namespace, name }: Identity): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** The command that shows the diff of the group's first member. */
export function commandFor({ word, flags }: FleetReport, { members: [first] }: Group): string {
  const { name, namespace } = first?.resource ?? {};
  return join(['soloist', 'plan', `${word}/${name}`, ...(namespace ? ['-n', namespace] : []), ...flags]);
}

export function fleetJson(report: FleetReport): object {
  const { kind, groups } = report;
  return {
    kind,
    counts: countsOf(groups),
    groups: groups.map((group) => {
      const { members, ...rest } = group;
      return {
        ...rest,
        command: commandFor(report, group),
        resources: members.map(({ resource }) => resource),
      };
    }),
    items: groups.flatMap(({ members, outcome }, group) =>
      members.map(({ own: _own, effects: _effects, ...item }) => ({ ...item, outcome, group })),
    ),
  };
}
