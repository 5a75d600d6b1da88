// What a change does, in the terms in which a fleet's plans are compared and summed up.
import { groupOf, isMap, type KubeObject } from '../../shared/kube/objects.js';
import { stringifyExact } from '../../shared/yaml/exact-json.js';
import type { Comparison } from './diff.js';
import { decoded, editsBetween, type Edit } from './edits.js';

const WORKLOADS = [
  'apps/Deployment',
  'apps/StatefulSet',
  'apps/DaemonSet',
  'apps.openshift.io/DeploymentConfig',
];

/** Something that must hold of two plans for them to be the same. It is compared, and never shown. */
export interface Fact {
  /** No name can occur in this part. */
  fixed: string;
  text: string;
}

export interface Effect {
  risk?: 'deletes' | 'restarts';
  /** Without names or values: "Deployment image changes". */
  summary: string;
  /** With them: "Deployment web: image: nginx:1 → nginx:2". */
  details: string[];
  facts: Fact[];
}

type Mask = (text: string) => string;

export function effectOf({ change, planned, old, next }: Comparison, mask: Mask): Effect {
  const { before, after } = planned;
  const { kind, apiVersion, namespace = '' } = change;
  const steady = steadying(before ? undefined : after, mask);
  const name = steady(change.name);
  const isReplaced = before && after && before.metadata.uid !== after.metadata.uid;
  const verb = change.pruned ? 'prune' : isReplaced ? 'replace' : change.action;
  const fact = (fixed: string, texts: string[]): Fact => ({
    fixed: `${verb} ${apiVersion} ${kind} ${fixed}`,
    text: [mask(namespace), name, ...texts.map(steady)].join('\0'),
  });
  // What a deleted object held makes no difference.
  const edits = after ? editsBetween(old, next) : [];
  const facts = [fact('', []), ...edits.map((edit) => fact(...compared(edit, mask)))];
  if (verb !== 'change')
    return {
      risk: before && 'deletes',
      summary: `${kind} is ${verb}d`,
      details: [`${verb} ${kind} ${name}`],
      facts,
    };
  const fields = [...new Set(edits.map(({ path }) => mask(labelOf(path))))];
  const more = fields.length > 3 ? ` and ${fields.length - 3} more` : '';
  return {
    risk: after && edits.some(({ path }) => restartsPods(after, path)) ? 'restarts' : undefined,
    summary: `${kind} ${fields.slice(0, 3).join(', ')}${more} ${fields.length > 1 ? 'change' : 'changes'}`,
    details: edits.map(
      (edit) =>
        `${kind} ${name}: ${mask(labelOf(edit.path))}: ${mask(shown(edit.before))} → ${mask(shown(edit.after))}`,
    ),
    facts,
  };
}

/** Takes out what the API server draws at random for an object that it creates. */
function steadying(created: KubeObject | undefined, mask: Mask): Mask {
  if (!created) return mask;
  const { uid, name, generateName } = created.metadata as KubeObject['metadata'] & { generateName?: string };
  return (text) => {
    const steady = text.replaceAll(uid, '<its UID>');
    return mask(generateName ? steady.replaceAll(name, `${generateName}*`) : steady);
  };
}

/** A name can be part of a text, but not of a number. */
function compared({ path, before, after }: Edit, mask: Mask): [fixed: string, texts: string[]] {
  const sides = [before, after].map((side): [string, string] => {
    if (typeof side !== 'string') return [side === undefined ? 'absent' : mask(stringifyExact(side)), ''];
    const plain = decoded(side);
    return plain === undefined ? ['text', side] : ['base64', plain];
  });
  return [sides.map(([fixed]) => fixed).join(' '), [...path, ...sides.map(([, text]) => text)]];
}

function shown(value: unknown): string {
  if (value === undefined) return '(none)';
  return typeof value === 'string' && value.trim()
    ? value.trim().replace(/\s*\n\s*/g, ' ⏎ ')
    : stringifyExact(value);
}

/** The end of a path, as far as it takes to know the field: `image`, `limits.memory`, `env[MODE]`. */
function labelOf(path: string[]): string {
  const [last = '', parent = 'spec'] = path.toReversed();
  if (/^(?:spec|metadata|containers\[.*)$/.test(parent)) return last;
  return parent.endsWith(']') && ['name', 'value'].includes(last) ? parent : `${parent}.${last}`;
}

function restartsPods({ apiVersion, kind, spec }: KubeObject, path: string[]): boolean {
  const type = `${groupOf(apiVersion)}/${kind}`;
  if (type === '/Pod') return path[0] === 'spec' && path.at(-1) === 'image';
  const waits = isMap(spec) && isMap(spec.updateStrategy) && spec.updateStrategy.type === 'OnDelete';
  return WORKLOADS.includes(type) && !waits && path[0] === 'spec' && path[1] === 'template';
}
