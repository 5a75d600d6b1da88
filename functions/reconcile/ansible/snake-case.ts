// The Ansible Operator's conversion of keys. Its oddities (`IP` becomes `__ip`) are kept, since roles depend on them.
import { isMap } from '../../../shared/kube/objects.js';

const ACRONYMS = ['HTTP', 'URL', 'IP'];

export function snakeCase(key: string): string {
  const spaced = trimSpaces(key.replace(/([a-zA-Z])(\d+)([a-zA-Z]\d+)/g, '$1 $2 $3'));
  if (!spaced) return key;
  const words = ACRONYMS.reduce(setApart, spaced).split(/[ _-]/).flatMap(splitOnCase).map(lowerCase);
  const marked = /^[A-Z]/.test(spaced) && !ACRONYMS.some((acronym) => acronym.toLowerCase() === words[0]);
  return (marked ? '_' : '') + words.join('_');
}

/** Converts the keys at every depth. */
export function snakeCaseKeys(map: Record<string, unknown>): Record<string, unknown> {
  const sources = new Map<string, string>();
  for (const key of Object.keys(map)) {
    const name = snakeCase(key);
    const rival = sources.get(name);
    // Of keys that collide, the one already spelt that way wins, else the first in order.
    if (rival === undefined || key === name || (rival !== name && key < rival)) sources.set(name, key);
  }
  return Object.fromEntries([...sources].map(([name, key]) => [name, convert(map[key])]));
}

function convert(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(convert);
  return isMap(value) ? snakeCaseKeys(value) : value;
}

function trimSpaces(text: string): string {
  let end = text.length;
  while (text[end - 1] === ' ') end -= 1;
  return text.slice(0, end).replace(/^ +/, '');
}

/** Only an acronym's first occurrence counts, with its plural `s`, and even inside another word. */
function setApart(text: string, acronym: string): string {
  return text.replace(new RegExp(`${acronym}s?`), (found, at: number) => {
    const word = found.toUpperCase();
    if (at + found.length === text.length) return `_${word}`;
    return at === 0 ? `${word}_` : `_${word}_`;
  });
}

/** Cuts inside `aB`, and before `Bc`; but a word's first letter never causes a cut. */
function splitOnCase(text: string): string[] {
  const words: string[] = [];
  let start = 0;
  for (const { index } of text.matchAll(/[a-z](?=[A-Z])|[A-Z](?=[a-z])/g)) {
    if (index === start) continue;
    const cut = text.charAt(index) >= 'a' ? index + 1 : index;
    words.push(text.slice(start, cut));
    start = cut;
  }
  return [...words, text.slice(start)];
}

/** Go maps letter by letter, so it has neither a final sigma nor a two-character dotted i. */
function lowerCase(word: string): string {
  return word.replaceAll('İ', 'i').replaceAll('Σ', 'σ').toLowerCase();
}
