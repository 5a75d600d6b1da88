// A value is escaped again by each program that quotes it: Go, then JSON, then Python, then Ansible's JSON or YAML.
// The spellings are too many to list, so secrets and text are both reduced to one plain form, and compared in that.
import { isUtf8 } from 'node:buffer';

const BYTES = String.raw`(?:\\+x[\da-fA-F]{2}|%(?:25)*[\da-fA-F]{2}){1,4096}`;
const CODE_POINT = String.raw`\\+(?:u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4}))`;
/** Escapes of white space and of control characters, and backslashes that escape nothing but the next character. */
const BLANK = String.raw`\\+[0abefnrtvLNP_]?|[\s\p{Cc}]+`;
const SPELLING = new RegExp(`(${BYTES})|${CODE_POINT}|${BLANK}`, 'yu');
const UNSEEN = /[\s\p{Cc}\\]/u;

export interface PlainText {
  text: string;
  /** For each character of `text`, where its spelling begins and ends in the original. */
  starts: Int32Array;
  ends: Int32Array;
}

/**
 * Decodes backslash and percent escapes, however deeply they are nested. White space is dropped because YAML folds
 * long lines, and repeated apostrophes become one because YAML doubles them.
 */
export function plainText(original: string): PlainText {
  const units = new Uint16Array(original.length);
  const starts = new Int32Array(original.length);
  const ends = new Int32Array(original.length);
  let length = 0;
  const put = (unit: number, start: number, end: number): void => {
    if (unit !== 0x27 || units[length - 1] !== 0x27) {
      units[length] = unit;
      starts[length++] = start;
    }
    ends[length - 1] = end;
  };
  for (let at = 0; at < original.length;) {
    const start = at++;
    const code = original.charCodeAt(start);
    if (code === 0x20) continue;
    const found = standsForItself(code) ? null : spellingAt(original, start);
    if (!found) {
      put(code, start, at);
      continue;
    }
    at = start + found[0].length;
    for (const unit of meaningOf(found).split('')) if (!UNSEEN.test(unit)) put(unit.charCodeAt(0), start, at);
  }
  return { text: Buffer.from(units.buffer, 0, 2 * length).toString('utf16le'), starts, ends };
}

/** Most of a log is printable ASCII other than `%` and the backslash, and needs no regular expression. */
function standsForItself(code: number): boolean {
  return code > 0x20 && code < 0x7f && code !== 0x25 && code !== 0x5c;
}

function spellingAt(text: string, index: number): RegExpExecArray | null {
  SPELLING.lastIndex = index;
  return SPELLING.exec(text);
}

function meaningOf({ 1: bytes, 2: short, 3: long }: RegExpExecArray): string {
  const hex = short ?? long;
  return bytes ? textOfBytes(bytes) : hex ? String.fromCodePoint(parseInt(hex, 16)) : '';
}

/** `é` is `\xc3\xa9` in Python's bytes and `%C3%A9` in a URL, but `\xE9` in YAML. */
function textOfBytes(escapes: string): string {
  const pairs = escapes.split(/\\+x|%/).map((escape) => escape.slice(-2));
  const bytes = Buffer.from(pairs.join(''), 'hex');
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}
