// Whether texts are the same but for their resources' own names.
//
// Replacing each name with a placeholder does not work: the resource "web" would lose the "web" of an image that
// every resource uses. So the texts are read side by side, and a name counts as one only where every text has its own.

const OWN_KEYS = ['uid', 'name', 'namespace'] as const;

export type Own = Record<(typeof OWN_KEYS)[number], string>;
export type Template = (string | { hole: keyof Own })[];

export interface Sample {
  text: string;
  own: Own;
}

/** One way to read the samples so far. `at` is a position in each, and the rest leads back through its holes. */
interface Reading {
  at: number[];
  last?: { before: Reading; literal: string; hole: keyof Own };
}

export function fill(template: Template, own: Own): string {
  return template.map((part) => (typeof part === 'string' ? part : own[part.hole])).join('');
}

/** A template that gives each sample's text when it is filled with that sample's own names, if there is one. */
export function commonTemplate(samples: Sample[]): Template | undefined {
  const [first] = samples;
  if (!first) return undefined;
  const holes = OWN_KEYS.filter((key) => samples.some(({ own }) => own[key] !== first.own[key]));
  const readings: Reading[] = [{ at: samples.map(() => 0) }];
  const seen = new Set<string>();
  for (let reading = readings.pop(); reading; reading = readings.pop()) {
    const { at } = reading;
    const literal = first.text.slice(at[0], (at[0] ?? 0) + sameFor(samples, at));
    const startOf = (index: number, offset: number): number => (at[index] ?? 0) + offset;
    if (samples.every(({ text }, index) => startOf(index, literal.length) === text.length))
      return [...partsOf(reading), literal];
    for (let offset = 0; offset <= literal.length; offset++)
      for (const hole of holes) {
        if (!samples.every(({ text, own }, index) => text.startsWith(own[hole], startOf(index, offset))))
          continue;
        const next = samples.map(({ own }, index) => startOf(index, offset) + own[hole].length);
        if (!seen.has(next.join()))
          readings.push({ at: next, last: { before: reading, literal: literal.slice(0, offset), hole } });
        seen.add(next.join());
      }
  }
  return undefined;
}

/** For how many characters the texts agree, from these positions on. */
function sameFor(samples: Sample[], at: number[]): number {
  const lead = samples[0]?.text.slice(at[0]) ?? '';
  return samples.reduce((most, { text }, index) => {
    let length = 0;
    while (length < most && text[(at[index] ?? 0) + length] === lead[length]) length++;
    return length;
  }, lead.length);
}

function partsOf(reading: Reading): Template {
  const parts: Template = [];
  for (let step = reading.last; step; step = step.before.last) parts.push({ hole: step.hole }, step.literal);
  return parts.reverse();
}
