/** A longer phrase is remembered in pieces of this length, so no match reaches further. */
export const LONGEST_MATCH = 128;
const SHORTEST_MATCH = 4;

export type Span = [start: number, end: number];

/**
 * Finds any of many phrases in a text, in a time that depends on the text and not on the number of phrases.
 * It keeps a 53-bit digest of each piece rather than the piece, since a run may list every Secret of a cluster.
 */
export class Phrases {
  private readonly digests = new Set<number>();
  /** The lengths worth trying at a position, by a hash of the first characters there. */
  private readonly lengths = new Map<number, number[]>();
  /** 1 for each key of `lengths`. It is asked for every character, and answers much faster than the map. */
  private readonly isKey = new Uint8Array(1 << 16);

  get size(): number {
    return this.digests.size;
  }

  add(phrase: string): void {
    if (phrase.length < SHORTEST_MATCH) return;
    const digestAt = digestsOf(phrase);
    const length = Math.min(phrase.length, LONGEST_MATCH);
    for (let at = 0; at < phrase.length; at += length) {
      // The last piece overlaps the one before it, so that it is not too short to mean anything.
      const start = Math.min(at, phrase.length - length);
      this.digests.add(digestAt(start, length));
      const hash = hashAt(phrase, start);
      this.isKey[hash] = 1;
      const known = this.lengths.get(hash) ?? [];
      if (!known.includes(length)) this.lengths.set(hash, [...known, length]);
    }
  }

  /** In order of their starts. They may overlap. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    let digestAt: ReturnType<typeof digestsOf> | undefined;
    for (let at = 0; at + SHORTEST_MATCH <= text.length; at++) {
      const hash = hashAt(text, at);
      if (!this.isKey[hash]) continue;
      digestAt ??= digestsOf(text);
      for (const length of this.lengths.get(hash) ?? [])
        if (at + length <= text.length && this.digests.has(digestAt(at, length)))
          spans.push([at, at + length]);
    }
    return spans;
  }
}

function hashAt(text: string, at: number): number {
  let hash = 0;
  for (let index = at; index < at + SHORTEST_MATCH; index++)
    hash = (hash * 31 + text.charCodeAt(index)) & 0xffff;
  return hash;
}

const rollingA = rollingHash(0x9e3779b1);
const rollingB = rollingHash(0x85ebca6b);

function digestsOf(text: string): (start: number, length: number) => number {
  const [a, b] = [rollingA(text), rollingB(text)];
  return (start, length) => (a(start, length) >>> 0) * 2 ** 21 + (b(start, length) >>> 11);
}

/** Rabin and Karp's hash: after one pass over a text, the hash of any part of it costs one multiplication. */
function rollingHash(base: number): (text: string) => (start: number, length: number) => number {
  const powers = [1];
  while (powers.length <= LONGEST_MATCH) powers.push(Math.imul(powers.at(-1) ?? 0, base));
  return (text) => {
    const sums = new Int32Array(text.length + 1);
    for (let at = 0; at < text.length; at++)
      sums[at + 1] = Math.imul((sums[at] ?? 0) + text.charCodeAt(at), base);
    return (start, length) => (sums[start + length] ?? 0) - Math.imul(sums[start] ?? 0, powers[length] ?? 0);
  };
}
