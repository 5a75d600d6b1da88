import { isUtf8 } from 'node:buffer';
import { isMap } from '../../../shared/kube/objects.js';

const MASK = '[redacted]';
/** Shorter values, such as `true` and `5432`, would blank out ordinary text. */
const SHORTEST = 6;
const POOL_SIZE = 20_000;

/** A longer value is remembered in pieces of this length, so no match reaches further. */
export const LONGEST_MATCH = 128;

/** Masks the secrets that one run has met. Its time depends on the text, not on how many secrets there are. */
export class Masker {
  // Each pool forgets only its own oldest, so that a few huge Secrets cannot push the passwords out.
  private readonly given = new Set<string>();
  private readonly values = new Set<string>();
  private readonly pieces = new Set<string>();
  /** The lengths worth trying at a position, by a hash of the characters there. */
  private readonly lengths = new Map<number, Set<number>>();

  add(secret: string): void {
    this.rememberForms(secret, this.given);
  }

  /** Takes any request or response body, or watch event, and remembers the secrets in it. */
  learn(object: unknown): void {
    if (!isMap(object)) return;
    const body = object.kind === undefined && isMap(object.object) ? object.object : object;
    const items: unknown[] = /List$/.test(kindOf(body)) && Array.isArray(body.items) ? body.items : [body];
    for (const item of items.filter(isMap)) {
      if (body.kind === 'SecretList' || item.kind === 'Secret') this.learnSecret(item);
      else if (item.kind === 'TokenRequest' && isMap(item.status) && typeof item.status.token === 'string') {
        this.rememberForms(item.status.token, this.values);
      }
    }
  }

  /** Masks `text`. With `from` and `to` it returns only that part, in which a secret that is cut is masked too. */
  text(text: string, from = 0, to = text.length): string {
    let result = '';
    let shown = from;
    for (const [start, end] of this.spans(text)) {
      if (end <= from || start >= to) continue;
      result += text.slice(shown, Math.max(shown, start)) + MASK;
      shown = end;
    }
    return result + text.slice(shown, Math.max(shown, to));
  }

  private spans(text: string): [number, number][] {
    const spans: [number, number][] = [];
    if (this.lengths.size === 0) return spans;
    for (let at = 0; at + SHORTEST <= text.length; at += 1) {
      const end = this.matchEnd(text, at);
      if (end === at) continue;
      const last = spans.at(-1);
      if (last && at <= last[1]) last[1] = Math.max(last[1], end);
      else spans.push([at, end]);
    }
    return spans;
  }

  private matchEnd(text: string, at: number): number {
    const lengths = this.lengths.get(hashAt(text, at));
    let end = at;
    if (!lengths) return end;
    for (const length of lengths) {
      if (at + length <= end || at + length > text.length) continue;
      const candidate = text.slice(at, at + length);
      if (this.values.has(candidate) || this.pieces.has(candidate) || this.given.has(candidate))
        end = at + length;
    }
    return end;
  }

  private learnSecret({ data, stringData }: Record<string, unknown>): void {
    for (const encoded of stringsIn(data)) {
      this.remember(encoded, this.values);
      const bytes = Buffer.from(encoded, 'base64');
      if (isUtf8(bytes)) this.rememberForms(bytes.toString(), this.values);
    }
    for (const plain of stringsIn(stringData)) this.rememberForms(plain, this.values);
  }

  private rememberForms(secret: string, pool: Set<string>): void {
    // The lines of a file, like the pieces of a long value, are many.
    const lines = secret.split(/[\r\n]+/).map((line) => line.trim());
    const linePool = lines.length > 2 && pool !== this.given ? this.pieces : pool;
    for (const line of lines.filter(({ length }) => length >= SHORTEST)) {
      for (const form of spellings(line)) this.remember(form, linePool);
    }
    if (secret.trim().length < SHORTEST) return;
    if (lines.length > 1) for (const form of spellings(secret.trim())) this.remember(form, pool);
    this.remember(Buffer.from(secret).toString('base64'), pool);
  }

  private remember(form: string, preferred: Set<string>): void {
    if (form.length < SHORTEST) return;
    const pool = form.length > LONGEST_MATCH && preferred !== this.given ? this.pieces : preferred;
    for (let end = LONGEST_MATCH; end - LONGEST_MATCH < form.length; end += LONGEST_MATCH) {
      const piece = form.slice(Math.max(0, Math.min(end, form.length) - LONGEST_MATCH), end);
      const hash = hashAt(piece, 0);
      pool.add(piece);
      this.lengths.set(hash, (this.lengths.get(hash) ?? new Set<number>()).add(piece.length));
      if (pool.size > POOL_SIZE) forgetOldest(pool);
    }
  }
}

/** In a batch, because finding a Set's first entry gets slower with each one deleted before it. */
function forgetOldest(pool: Set<string>): void {
  for (const entry of pool) {
    if (pool.size <= POOL_SIZE * 0.9) return;
    pool.delete(entry);
  }
}

/** As JSON, Python and YAML print it, and as JSON inside JSON. */
function spellings(text: string): Set<string> {
  const json = (value: string): string => JSON.stringify(value).slice(1, -1);
  const escaped = json(text);
  const ascii = escaped.replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const python = escaped.replaceAll('\\"', '"').replaceAll("'", "\\'");
  return new Set([
    text,
    escaped,
    ascii,
    json(escaped),
    json(ascii),
    python,
    json(python),
    text.replaceAll("'", "''"),
  ]);
}

function hashAt(text: string, at: number): number {
  let hash = 0;
  for (let index = at; index < at + SHORTEST; index += 1)
    hash = (hash * 31 + text.charCodeAt(index)) & 0xffff;
  return hash;
}

function kindOf({ kind }: Record<string, unknown>): string {
  return typeof kind === 'string' ? kind : '';
}

function stringsIn(map: unknown): string[] {
  return isMap(map) ? Object.values(map).filter((value) => typeof value === 'string') : [];
}
