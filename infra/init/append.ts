// Adds items to a list in a YAML file by inserting text, so that the user's comments, layout and encoding stay.
import { isDeepStrictEqual } from 'node:util';
import { isMap, isNode, isScalar, isSeq, type ParsedNode, type YAMLSeq } from 'yaml';
import { messageOf, UserError } from '../../shared/errors.js';
import { decode } from '../../shared/watches/text.js';
import { parseKubeYaml, parseKubeYamlDocuments } from '../../shared/yaml/parse.js';
import { documentsOf } from '../../shared/yaml/tree.js';

/** Where operator-sdk adds to a list. */
export const SDK_MARKER = /^[ \t]*# ?\+kubebuilder:scaffold:/m;

/** The items of the file's list: its first document, or the value of `key` there. */
export function itemsIn(file: string, bytes: Buffer, key?: string): unknown[] {
  const text = withoutVariables(decode(file, bytes));
  let top: unknown;
  try {
    top = parseKubeYamlDocuments(text).find((document) => document !== null);
  } catch (error) {
    throw new UserError(`${file} cannot be read, so nothing was written. Mend it: ${messageOf(error)}`);
  }
  const list = (key ? (top as Record<string, unknown> | undefined)?.[key] : top) ?? [];
  if (Array.isArray(list)) return list;
  throw new UserError(
    `${file} must hold a list${key ? ` under ${key}` : ''}, with a dash before each entry. Nothing was written.`,
  );
}

/** The file with `items`, which is a YAML list in block style, at the end of its list. */
export function appended(file: string, bytes: Buffer, items: string, key?: string): Buffer {
  const expected = [...itemsIn(file, bytes, key), ...(parseKubeYaml(items) as unknown[])];
  const { text, encode } = exactText(bytes);
  const result = encode(withItems(text, items, key));
  try {
    if (isDeepStrictEqual(itemsIn(file, result, key), expected)) return result;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
  throw new UserError(
    `${file} is laid out so that an entry cannot be added safely, and nothing was written. ` +
      'Write its list plainly, with a dash before each entry.',
  );
}

/** `${NAME}` is replaced before a watches file is parsed, and is not YAML inside `{...}`. Offsets stay as they are. */
function withoutVariables(text: string): string {
  return text.replace(/\$\{([^${}\r\n]+)\}/g, '$$_$1_');
}

/** The text with its own line endings, and the way back to the file's encoding and byte-order mark. */
function exactText(bytes: Buffer): { text: string; encode: (text: string) => Buffer } {
  const start = bytes.subarray(0, 2).toString('hex');
  const encoding = start === 'fffe' || start === 'feff' ? 'utf16le' : 'utf8';
  const ordered = (buffer: Buffer): Buffer => (start === 'feff' ? Buffer.from(buffer).swap16() : buffer);
  const whole = ordered(bytes).toString(encoding);
  const mark = whole.startsWith('\ufeff') ? '\ufeff' : '';
  return { text: whole.slice(mark.length), encode: (text) => ordered(Buffer.from(mark + text, encoding)) };
}

function withItems(text: string, items: string, key?: string): string {
  const view = withoutVariables(text).replace(/\r(?!\n)/g, '\n');
  const list = listIn(view, key);
  const fallback = SDK_MARKER.exec(view)?.index ?? text.length;
  const [start, end] = list?.range ?? [fallback, fallback];
  if (isSeq(list) && list.flow) {
    if (list.items.length > 0) return withFlowItems(text, list, items);
    return withItems(text.slice(0, start) + text.slice(start + 1, end - 1) + text.slice(end), items, key);
  }
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const indent = isSeq(list) ? start - (view.slice(0, start).lastIndexOf('\n') + 1) : 0;
  const at = pastComments(view, end);
  const unended = at > 0 && view[at - 1] !== '\n';
  const lines = items.replace(/^(?=.)/gm, ' '.repeat(indent)).replaceAll('\n', newline);
  return text.slice(0, at) + (unended ? newline : '') + lines + text.slice(at);
}

function listIn(text: string, key?: string): ParsedNode | undefined {
  const top = [...documentsOf(text, 256)]
    .map(({ contents }) => contents)
    .find((contents) => contents && !(isScalar(contents) && !contents.source));
  const list = key && isMap(top) ? top.get(key, true) : top;
  return isNode(list) ? (list as ParsedNode) : undefined;
}

function withFlowItems(text: string, list: YAMLSeq, items: string): string {
  const at = (list.items.at(-1) as Partial<ParsedNode>).range?.[1];
  const more = (parseKubeYaml(items) as unknown[]).map((item) => `, ${JSON.stringify(item)}`);
  return text.slice(0, at) + more.join('') + text.slice(at);
}

/** The start of a line. Comments after the last item stay with it, since they may be keys that are commented out. */
function pastComments(text: string, offset: number): number {
  let at = offset;
  for (const line of text.slice(offset).split(/(?<=\n)/)) {
    const isWhole = at === 0 || text[at - 1] === '\n';
    if (isWhole && (SDK_MARKER.test(line) || !/^\s*(?:#|$)/.test(line))) break;
    at += line.length;
  }
  return at;
}
