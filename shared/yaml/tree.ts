// The library parses; types, aliases and merges are resolved here, because none of its schemas is the one that
// Kubernetes uses, and because messages need each value's place.
import {
  Composer,
  Parser,
  CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Scalar,
  type YAMLMap,
} from 'yaml';
import { isTolerated, lenientLexer, withoutEscapedApostrophes } from './lenient.js';
import { resolveScalar, scalarText, type ScalarValue } from './scalar.js';

/** `size` and `depth` are measured with aliases expanded. */
export type Tree = { offset: number; size: number; depth: number } & (
  | { type: 'scalar'; value: ScalarValue; text: string }
  | { type: 'list'; items: Tree[] }
  | { type: 'map'; entries: Map<string, Entry> }
);

export interface Entry {
  /** Of the key. */
  offset: number;
  tree: Tree;
}

export interface TreeOptions {
  maxDepth: number;
  /** The number of values plus the number of characters in them, with aliases expanded. */
  maxSize: number;
  /**
   * Reads keys as their author meant them: a key such as `on` stays as typed, and `<<` never replaces a key that is spelt out.
   * Kubernetes makes that key `true`, and lets `<<` replace the keys above it.
   */
  asMeant?: boolean;
  onShadowed?(key: string, offset: number, by: 'repeat' | 'merge'): void;
}

export class YamlMistake extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

/** Parses each document when it is asked for, leaving every scalar as text. */
export function* documentsOf(text: string, maxDepth: number): Generator<Document.Parsed> {
  // The library's own check for repeated keys takes quadratic time.
  const options = { schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false, merge: false };
  for (const document of new Composer(options).compose(tokensOf(text, maxDepth), true, text.length)) {
    document.errors = document.errors.filter((error) => !isTolerated(error));
    yield document;
  }
}

/** Refuses deep nesting before the library recurses into it: a stack overflow inside a regular expression ends the process. */
function* tokensOf(text: string, maxDepth: number): Generator<CST.Token> {
  const parser = new Parser();
  let previous = '';
  for (const lexeme of lenientLexer().lex(text)) {
    // The lexer puts a mark before each scalar that is not quoted.
    const isQuoted = lexeme.startsWith('"') && previous !== CST.SCALAR;
    const source = isQuoted ? withoutEscapedApostrophes(lexeme) : lexeme;
    previous = lexeme;
    for (const token of parser.next(source)) {
      yield token;
      // The parser has left the document, and would make an error of every token that follows.
      if (token.type === 'error') return;
    }
    parser.offset += lexeme.length - source.length;
    // The stack also holds the document, and the scalar in hand.
    if (parser.stack.length > maxDepth + 2) {
      throw new YamlMistake(`nested more than ${maxDepth} levels deep`, parser.offset);
    }
  }
  yield* parser.end();
}

export function treeOf(contents: unknown, options: TreeOptions): Tree {
  return new Builder(options).build(contents, 0, 0);
}

export function valueOf(tree: Tree): unknown {
  if (tree.type === 'scalar') return tree.value;
  if (tree.type === 'list') return tree.items.map(valueOf);
  return Object.fromEntries([...tree.entries].map(([key, entry]) => [key, valueOf(entry.tree)]));
}

class Builder {
  private readonly anchors = new Map<string, Tree>();
  private size = 0;

  constructor(private readonly options: TreeOptions) {}

  build(node: unknown, level: number, near: number): Tree {
    if (isAlias(node)) return this.alias(node.source, level, node.range?.[0] ?? near);
    if (!isScalar(node) && !isSeq(node) && !isMap(node)) {
      return { type: 'scalar', value: null, text: '', offset: near, size: 1, depth: 0 };
    }
    const offset = node.range?.[0] ?? near;
    const before = this.size;
    this.grow(1, level, offset);
    const place = (children: Tree[]): { offset: number; size: number; depth: number } => ({
      offset,
      size: this.size - before,
      depth: children.reduce((deepest, child) => Math.max(deepest, child.depth + 1), 0),
    });
    let tree: Tree;
    if (isScalar(node)) {
      const text = node.source ?? '';
      this.grow(text.length, level, offset);
      tree = { type: 'scalar', value: scalarOf(node, text, offset), text, ...place([]) };
    } else if (isSeq(node)) {
      const items = node.items.map((item) => this.build(item, level + 1, offset));
      tree = { type: 'list', items, ...place(items) };
    } else {
      const entries = this.entries(node, level + 1, offset);
      tree = { type: 'map', entries, ...place([...entries.values()].map((entry) => entry.tree)) };
    }
    if (node.anchor) this.anchors.set(node.anchor, tree);
    return tree;
  }

  private alias(name: string, level: number, offset: number): Tree {
    const tree = this.anchors.get(name);
    if (!tree) {
      throw new YamlMistake(
        `*${name} refers to no anchor that ends above it; if it is text, quote it`,
        offset,
      );
    }
    this.grow(tree.size, level + tree.depth, offset);
    return tree;
  }

  private grow(size: number, level: number, offset: number): void {
    const { maxDepth, maxSize } = this.options;
    this.size += size;
    if (level > maxDepth) throw new YamlMistake(`nested more than ${maxDepth} levels deep`, offset);
    if (this.size > maxSize) {
      throw new YamlMistake(`aliases expand to more than ${maxSize} values and characters`, offset);
    }
  }

  private entries(node: YAMLMap, level: number, near: number): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    const spelt = new Set<string>();
    for (const pair of node.items) {
      const key = this.build(pair.key, level, near);
      const tree = this.build(pair.value, level, key.offset);
      if (isScalar(pair.key) && pair.key.type === 'PLAIN' && pair.key.source === '<<') {
        this.merge(entries, spelt, tree);
        continue;
      }
      const name = this.nameOf(key);
      if (spelt.has(name)) this.options.onShadowed?.(name, key.offset, 'repeat');
      spelt.add(name);
      entries.set(name, { offset: key.offset, tree });
    }
    return entries;
  }

  private nameOf(key: Tree): string {
    if (key.type !== 'scalar') {
      throw new YamlMistake('a key must be text; a value that begins with {{ needs quotes', key.offset);
    }
    return this.options.asMeant ? key.text : scalarText(key.value);
  }

  private merge(entries: Map<string, Entry>, spelt: Set<string>, from: Tree): void {
    for (const source of from.type === 'list' ? from.items.toReversed() : [from]) {
      if (source.type !== 'map') throw new YamlMistake('<< takes a map, or a list of maps', source.offset);
      for (const [name, entry] of source.entries) {
        const own = spelt.has(name) && this.options.asMeant ? entries.get(name) : undefined;
        if (own) this.options.onShadowed?.(name, own.offset, 'merge');
        else entries.set(name, entry);
      }
    }
  }
}

function scalarOf(node: Scalar, text: string, offset: number): ScalarValue {
  const tag = node.tag?.replace('tag:yaml.org,2002:', '!!');
  if (tag === '!!binary') return Buffer.from(text, 'base64').toString();
  const typed = tag ? /^!!(?:int|float|bool|null)$/.test(tag) : node.type === 'PLAIN';
  const value = typed ? resolveScalar(text) : text;
  if (Number.isNaN(value))
    throw new YamlMistake(`JSON has no number ${text}; if it is text, quote it`, offset);
  return value;
}
