// Sorts a fleet's plans into groups whose changes are the same, as a pure function.
import type { Failure } from '../../functions/reconcile/handler.js';
import type { Identity } from '../../shared/kube/objects.js';
import type { Change } from './diff.js';
import type { Effect, Fact } from './effects.js';
import { commonTemplate, fill, type Own, type Sample, type Template } from './template.js';

const PLACEHOLDERS: Own = { name: '<name>', namespace: '<namespace>', uid: '<uid>' };
/** Names, namespaces and UIDs consist of these, and so does the mark that stands for a masked one. */
const NAME_CHARACTERS = /[a-z0-9.[\]-]/g;
const OUTCOMES = ['changed', 'failed', 'waiting', 'skipped', 'unchanged'] as const;
const RISKS = ['deletes', 'restarts', undefined];

export interface ResourcePlan {
  resource: Identity;
  /** As they appear in its effects, so masked if a Secret holds them. */
  own: Own;
  finalizer: boolean;
  changes: Change[];
  effects: Effect[];
  failure?: Failure;
  /** Why the operator would not run it. */
  skipped?: string;
  warnings: string[];
}

export type Outcome = (typeof OUTCOMES)[number];

export interface Group {
  outcome: Outcome;
  /** A run that fails may have done these by then. */
  deletes: boolean;
  restartsPods: boolean;
  summary: string;
  /** The file and line of the task that failed or waits. */
  path?: string;
  details: string[];
  members: ResourcePlan[];
}

/** Plans that are the same so far. Each slot is one fact, as each of them has it. */
interface Gathering {
  members: ResourcePlan[];
  slots: { shape: string; samples: Sample[]; template: Template }[];
}

/** Deletions come first, then restarts, other changes, failures and the rest. Among equals, the larger group does. */
export function groupsOf(plans: ResourcePlan[]): Group[] {
  const byShape = new Map<string, Gathering[]>();
  const place = ({ resource }: ResourcePlan): string => `${resource.namespace} ${resource.name}`;
  for (const plan of plans.toSorted((a, b) => place(a).localeCompare(place(b), 'en', { numeric: true }))) {
    const facts = factsOf(plan).map(({ fixed, text }) => ({
      shape: `${fixed} ${text.replace(NAME_CHARACTERS, '')}`,
      sample: { text, own: plan.own },
    }));
    const key = JSON.stringify(facts.map(({ shape }) => shape).sort());
    const alike = byShape.get(key) ?? [];
    byShape.set(key, alike);
    if (alike.some((gathering) => admit(gathering, plan, facts))) continue;
    const slots = facts.map(({ shape, sample }) => ({ shape, samples: [sample], template: [sample.text] }));
    alike.push({ members: [plan], slots });
  }
  return [...byShape.values()]
    .flatMap((alike) => alike.map(({ members }) => groupOf(members)))
    .sort(gravestFirst);
}

export function gravestFirst(a: Group, b: Group): number {
  const risk = ({ deletes, restartsPods }: Group): number => (deletes ? 0 : restartsPods ? 1 : 2);
  return (
    risk(a) - risk(b) ||
    OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome) ||
    b.members.length - a.members.length
  );
}

export function outcomeOf({ skipped, failure, effects }: ResourcePlan): Outcome {
  if (skipped) return 'skipped';
  if (failure) return failure.tag === 'waiting' ? 'waiting' : 'failed';
  return effects.length > 0 ? 'changed' : 'unchanged';
}

function factsOf({ skipped, failure, effects }: ResourcePlan): Fact[] {
  if (skipped) return [{ fixed: `skipped ${skipped}`, text: '' }];
  const risks = RISKS.filter((risk) => risk && effects.some((effect) => effect.risk === risk)).join();
  const changes = [{ fixed: risks, text: '' }, ...effects.flatMap(({ facts }) => facts)];
  if (!failure) return changes;
  const { tag, path, task, message } = failure;
  const stop = { fixed: `stopped ${tag} ${path} ${risks}`, text: task ?? message };
  // A playbook often waits for what it has just changed, so those changes are the heart of its plan.
  return tag === 'waiting' ? [stop, ...changes] : [stop];
}

/** Adds the plan if each of its facts fills one slot. Their order says nothing, since keys that hold a name sort by it. */
function admit(
  gathering: Gathering,
  plan: ResourcePlan,
  facts: { shape: string; sample: Sample }[],
): boolean {
  const left = new Set(facts);
  const take = (slot: Gathering['slots'][number], fit: (sample: Sample) => Template | undefined) => {
    for (const fact of left) {
      const template = fact.shape === slot.shape && fit(fact.sample);
      if (!template) continue;
      left.delete(fact);
      return { slot, template, sample: fact.sample };
    }
    return undefined;
  };
  const exact = gathering.slots.map((slot) => {
    const wanted = fill(slot.template, plan.own);
    return take(slot, ({ text }) => (text === wanted ? slot.template : undefined));
  });
  const taken = [];
  for (const [index, slot] of gathering.slots.entries()) {
    const found = exact[index] ?? take(slot, (sample) => commonTemplate([sample, ...slot.samples]));
    if (!found) return false;
    taken.push(found);
  }
  for (const { slot, template, sample } of taken) {
    slot.template = template;
    slot.samples.push(sample);
  }
  gathering.members.push(plan);
  return true;
}

function groupOf(members: ResourcePlan[]): Group {
  const first = members[0] as ResourcePlan;
  const lines = members.map(linesOf);
  // A line that the members do not share, such as a failure's message, is shown as the first of them has it.
  const [summary = '', ...details] = (lines[0] ?? []).map((line, at) =>
    fill(
      commonTemplate(members.map(({ own }, index) => ({ own, text: lines[index]?.[at] ?? '' }))) ?? [line],
      PLACEHOLDERS,
    ),
  );
  return {
    outcome: outcomeOf(first),
    deletes: first.effects.some(({ risk }) => risk === 'deletes'),
    restartsPods: first.effects.some(({ risk }) => risk === 'restarts'),
    summary,
    path: first.failure?.path,
    details,
    members,
  };
}

/** The summary, and then the details. */
function linesOf({ skipped, failure, effects }: ResourcePlan): string[] {
  if (skipped) return [`skipped: ${skipped}`];
  const sorted = effects.toSorted((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk));
  const changes = new Set(sorted.flatMap(({ details }) => details));
  if (!failure)
    return [[...new Set(sorted.map(({ summary }) => summary))].join('; ') || 'unchanged', ...changes];
  const at = failure.task === undefined ? '' : ` at the task "${failure.task}"`;
  const reason = at ? failure.message.replace(/^Task '.*?\) (?:failed|is waiting): /s, '') : failure.message;
  return failure.tag === 'waiting' ? [`not yet: waiting${at}`, ...changes, reason] : [`failed${at}`, reason];
}
