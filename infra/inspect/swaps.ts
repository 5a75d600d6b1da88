import { OWNERSHIP } from '../../shared/contract/annotations.js';
import type { Metadata } from '../../shared/kube/objects.js';

export interface Swap {
  sibling: string;
  /** "its name", or the label. */
  evidence: string;
}

/**
 * Whether an object seems made for a sibling of the resources that own it. `siblings` are the names of all resources
 * of that kind in the namespace. The longest name in the object's wins, so that `web-2-config` is not taken for `web`'s.
 */
export function suspectedSwap(
  object: Pick<Metadata, 'name' | 'labels' | 'annotations'>,
  kind: string,
  owners: string[],
  siblings: { has(name: string): boolean },
): Swap | undefined {
  if (object.annotations?.[OWNERSHIP] === 'share') return undefined;
  const isOwner = (name: string): boolean => owners.includes(name);
  const spans = spansOf(object.name).filter(({ text }) => siblings.has(text));
  const named = spans
    .filter(
      (span) => !spans.some((other) => other !== span && other.from <= span.from && other.to >= span.to),
    )
    .map(({ text }) => text);
  const labels = Object.entries(object.labels ?? {}).filter(([, value]) => siblings.has(value));
  const namedForOwner = named.some(isOwner);
  const labelledForOwner = labels.some(([, value]) => isOwner(value));

  const telling = labels.find(
    ([key, value]) => !isOwner(value) && (namesInstance(key, kind) || !namedForOwner),
  );
  if (telling && !labelledForOwner) return { sibling: telling[1], evidence: `its label ${telling[0]}` };
  // An ordinal or a suffix on the owner's own name may spell a sibling's, and then the labels decide.
  const extendsOwner = labelledForOwner && spans.some(({ text }) => isOwner(text));
  return named[0] !== undefined && !namedForOwner && !extendsOwner
    ? { sibling: named[0], evidence: 'its name' }
    : undefined;
}

function namesInstance(label: string, kind: string): boolean {
  const last = label.split('/').at(-1)?.toLowerCase() ?? '';
  return ['instance', 'owner', 'cr', kind.toLowerCase(), `${kind.toLowerCase()}_cr`].includes(last);
}

/** Every run of whole words in a name. */
function spansOf(name: string): { text: string; from: number; to: number }[] {
  const words = [...name.matchAll(/[^-.:_]+/g)].map((word) => ({
    from: word.index,
    to: word.index + word[0].length,
  }));
  return words.flatMap(({ from }, index) =>
    words.slice(index).map(({ to }) => ({ text: name.slice(from, to), from, to })),
  );
}
