import { resolveScalar, scalarText } from '../yaml/scalar.js';
import { valueOf, type Tree } from '../yaml/tree.js';
import { nearest } from '../nearest.js';
import { parseDuration } from './duration.js';
import type { Findings } from './findings.js';

export function didYouMean(word: string, known: Iterable<string>): string {
  const intent = nearest(word, known);
  return intent === undefined ? '' : `; did you mean ${intent}?`;
}

/**
 * One place in a watches file, present or not. Each reader reports a value of the wrong type and answers as if it
 * were absent, so that reading goes on to the next mistake.
 */
export class Field {
  constructor(
    private readonly findings: Findings,
    private readonly path: string,
    private readonly offset: number,
    private readonly tree?: Tree,
  ) {}

  /** `key:` with nothing after it counts as absent. */
  get given(): boolean {
    return this.tree !== undefined && !(this.tree.type === 'scalar' && this.tree.value === null);
  }

  get isMap(): boolean {
    return this.tree?.type === 'map';
  }

  get line(): number {
    return this.findings.lineAt(this.offset);
  }

  mistake(message: string): undefined {
    this.findings.mistake(this.offset, this.path ? `${this.path}: ${message}` : message);
    return undefined;
  }

  warn(message: string): void {
    this.findings.warn(this.offset, `${this.path}: ${message}`);
  }

  text(): string | undefined {
    if (!this.given) return undefined;
    if (this.tree?.type !== 'scalar') return this.wrong('text');
    const text = scalarText(this.tree.value);
    if (text !== this.tree.text)
      this.warn(`${this.tree.text} is read as ${text}; quote it to keep it as typed`);
    return text;
  }

  /** Text that must be there, and must look like `example`. */
  required(pattern: RegExp, example: string): string {
    if (!this.given) this.mistake(`missing; give one such as ${example}`);
    return this.matching(pattern, example) ?? '';
  }

  matching(pattern: RegExp, example: string): string | undefined {
    const text = this.text();
    return text === undefined || pattern.test(text) ? text : this.wrong(`a name such as ${example}`);
  }

  oneOf<T extends string>(choices: readonly T[]): T | undefined {
    const text = this.text();
    if (text === undefined) return undefined;
    return (
      choices.find((choice) => choice === text) ??
      this.wrong(`one of ${choices.join(', ')}`, didYouMean(text, choices))
    );
  }

  boolean(): boolean | undefined {
    if (!this.given) return undefined;
    if (this.tree?.type !== 'scalar') return this.wrong('true or false');
    const { value, text } = this.tree;
    if (typeof value === 'boolean') return value;
    const quoted = typeof resolveScalar(text) === 'boolean';
    return this.wrong('true or false', quoted ? '; remove the quotes' : didYouMean(text, ['true', 'false']));
  }

  integer(least: number): number | undefined {
    if (!this.given) return undefined;
    const value = this.tree?.type === 'scalar' ? this.tree.value : undefined;
    if (typeof value === 'number' && Number.isInteger(value) && value >= least && value < 2 ** 31)
      return value;
    const quoted = typeof value === 'string' && /^\d+$/.test(value);
    return this.wrong(`a whole number from ${least} to ${2 ** 31 - 1}`, quoted ? '; remove the quotes' : '');
  }

  duration(): number | undefined {
    if (!this.given) return undefined;
    const text = this.tree?.type === 'scalar' ? this.tree.text : '';
    const ms = parseDuration(text);
    if (ms !== undefined && ms >= 0) return ms;
    const intent = intendedDuration(text.slice(0, 60));
    const hint = parseDuration(intent) ? `; did you mean ${intent}?` : '';
    return this.wrong('a duration such as 90s or 1h30m', hint);
  }

  list(): Field[] {
    if (this.tree?.type === 'list') {
      const { findings, path } = this;
      return this.tree.items.map(
        (item, at) => new Field(findings, path && `${path}[${at}]`, item.offset, item),
      );
    }
    if (this.given) this.wrong('a list', '; begin each entry with a dash');
    return [];
  }

  /** A list of maps. A dash with nothing after it is what remains when an entry is commented out, and is skipped. */
  filledList(): Field[] {
    return this.list().filter((item) => item.given);
  }

  /** A map whose keys are the user's own. */
  entries(): [string, Field][] {
    if (this.tree?.type === 'map') {
      return [...this.tree.entries].map(([key, { offset, tree }]) => [key, this.child(key, offset, tree)]);
    }
    // The value is left out of the message, because it may be a secret from the environment.
    const hint =
      this.tree?.type === 'list' ? ', not a list; remove the dashes' : ', with a space after each colon';
    if (this.given) this.mistake(`must be a map of "key: value" lines${hint}`);
    return [];
  }

  values(): Record<string, unknown> {
    return Object.fromEntries(this.entries().map(([key, { tree }]) => [key, tree && valueOf(tree)]));
  }

  /** A map whose keys are ours, in any case. `onUnknown` gets the others. */
  keys<K extends string>(
    known: readonly K[],
    onUnknown = (field: Field, key: string): void =>
      field.warn(`unknown key, ignored${didYouMean(key, known)}`),
  ): Record<K, Field> {
    const found = new Map<K, Field>();
    for (const [key, field] of this.entries()) {
      const name = known.find((candidate) => candidate.toLowerCase() === key.toLowerCase());
      if (name === undefined) onUnknown(field, key);
      else {
        if (found.has(name)) field.warn(`${name} is given twice, and this one wins`);
        found.set(name, field);
      }
    }
    const fields = known.map((name) => [name, found.get(name) ?? this.child(name, this.offset)]);
    return Object.fromEntries(fields) as Record<K, Field>;
  }

  private child(key: string, offset: number, tree?: Tree): Field {
    const name = /^[\w./-]{1,80}$/.test(key) ? key : shown(key);
    return new Field(this.findings, this.path ? `${this.path}.${name}` : name, offset, tree);
  }

  private wrong(expected: string, hint = ''): undefined {
    if (this.tree?.type !== 'scalar')
      return this.mistake(`must be ${expected}, not a ${this.tree?.type}${hint}`);
    return this.mistake(
      `must be ${expected}, not ${shown(this.tree.text)}${unsetHint(this.tree.text) || hint}`,
    );
  }
}

export function unsetHint(text: string): string {
  const name = /\$\{(\w+)\}/.exec(text)?.[1];
  return name ? `; the environment variable ${name} is not set` : '';
}

/** Makes look-alike characters visible. */
function shown(text: string): string {
  const quoted = JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}...` : text);
  return quoted.replace(
    /(?! )[\p{Z}\p{Cf}]/gu,
    (blank) => `\\u${blank.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function intendedDuration(text: string): string {
  return text
    .toLowerCase()
    .replace(/^-|\s/g, '')
    .replace(',', '.')
    .replace(/^[\d.]+$/, '$&s')
    .replace(/([\d.]+)d(?:ays?)?/, (_all, days: string) => `${Number(days) * 24}h`)
    .replace(/(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?/g, '$1$2$3');
}
