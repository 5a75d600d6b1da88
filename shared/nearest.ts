import { distance } from 'fastest-levenshtein';

const bare = (word: string): string => word.toLowerCase().replace(/[-_\s]/g, '');
const letters = (word: string): string => [...word].sort().join('');

/** The known word that `word` is probably a misspelling of. Case, dashes and underscores do not count. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  const typed = bare(word.slice(0, 256));
  let best: { candidate: string; cost: number } | undefined;
  for (const candidate of known) {
    const cost = costOf(typed, bare(candidate));
    if (cost < (best?.cost ?? Infinity)) best = { candidate, cost };
  }
  return best?.candidate;
}

function costOf(typed: string, known: string): number {
  const edits = distance(typed, known);
  if (edits <= Math.floor(Math.max(typed.length, known.length) / 3)) return edits;
  // Two swapped letters are one slip, but two edits.
  if (edits === 2 && letters(typed) === letters(known)) return 1;
  // Half a name, such as `period`, ranks behind every misspelling.
  return typed.length >= 4 && known.includes(typed) ? 100 + edits : Infinity;
}
