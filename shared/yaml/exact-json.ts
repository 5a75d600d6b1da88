// JSON that keeps every number as it was written. The lossless parsers on npm assign `__proto__` keys and recognise
// their numbers by a field's name, and a resource's author controls both; so this leans on the native parser.
import { randomUUID } from 'node:crypto';

const MARK = `number-${randomUUID()}:`;
const MAY_BE_INEXACT = /[:,[]\s*(?:-?(?:\d{16}|\d+[.eE])|-0)/;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g');

/** A number that a double would round or respell. `text` is a JSON number. */
export class ExactNumber {
  constructor(readonly text: string) {}

  toJSON(): string {
    return MARK + this.text;
  }
}

export function parseExact(text: string): unknown {
  if (!MAY_BE_INEXACT.test(text)) return JSON.parse(text);
  const marked = text.replace(TOKEN, (token) =>
    token.startsWith('"') || String(Number(token)) === token ? token : `"${MARK}${token}"`,
  );
  if (marked.length === text.length) return JSON.parse(text);
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? new ExactNumber(value.slice(MARK.length)) : value,
  );
}

export function stringifyExact(value: unknown, indent?: number): string {
  const text = JSON.stringify(value, undefined, indent);
  return text.includes(MARK) ? text.replace(MARKED, '$1') : text;
}
