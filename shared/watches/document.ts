import { CST, isScalar, Lexer, parseAllDocuments, type YAMLError } from 'yaml';
import { PARSE_OPTIONS, treeOf, YamlMistake, type Tree } from '../kube/yaml-tree.js';
import type { Findings } from './findings.js';

const MAX_DEPTH = 64;
const MAX_SIZE = 4_000_000;
const TOO_DEEP = `nested more than ${MAX_DEPTH} levels deep`;
const INDENTATION =
  'line this up with its neighbours, and quote a value that holds ": " or begins with a sign';

const HINTS: Readonly<Record<string, string>> = {
  TAB_AS_INDENT: 'indent with spaces',
  BAD_INDENT: INDENTATION,
  BLOCK_AS_IMPLICIT_KEY: INDENTATION,
  UNEXPECTED_TOKEN: INDENTATION,
  MULTILINE_IMPLICIT_KEY: 'a key needs a colon and a space after it',
  BAD_SCALAR_START: 'quote the value',
};

/** The file's YAML, or undefined if it is empty. Throws if it is not YAML. */
export function readDocument(text: string, findings: Findings): Tree | undefined {
  try {
    refuseDeepBrackets(text);
    const documents = parseAllDocuments(text, PARSE_OPTIONS);
    const [first, second] = documents.filter(({ contents }) => !(isScalar(contents) && !contents.source));
    reportSyntax(first?.errors ?? [], findings);
    if (second) {
      findings.warn(
        second.range[0],
        'only the first YAML document is read; remove this --- to use what follows',
      );
    }
    if (first && !findings.failed) return treeOf(first.contents, treeOptions(findings));
  } catch (error) {
    if (error instanceof YamlMistake) findings.mistake(error.offset, error.message);
    else if (error instanceof RangeError) findings.mistake(0, TOO_DEEP);
    else throw error;
  }
  if (findings.failed) throw findings.error();
  return undefined;
}

function treeOptions(findings: Findings): Parameters<typeof treeOf>[1] {
  const reasons = {
    repeat: 'given twice, and this one wins; if a new watch begins here, it needs a dash',
    merge: 'wins over the << below it, but loses to it in the Ansible Operator; put << first',
  };
  return {
    maxDepth: MAX_DEPTH,
    maxSize: MAX_SIZE,
    asMeant: true,
    onShadowed: (key, offset, by) => findings.warn(offset, `${key}: ${reasons[by]}`),
  };
}

/** The parser would take seconds over a megabyte of opening brackets or dashes. */
function refuseDeepBrackets(text: string): void {
  let offset = 0;
  let brackets = 0;
  let dashes = 0;
  for (const token of new Lexer().lex(text)) {
    if (token === '[' || token === '{') brackets += 1;
    else if (token === ']' || token === '}') brackets -= 1;
    else if (token === '-' || token === '?') dashes += 1;
    else if (token.endsWith('\n')) dashes = 0;
    // Text may consist of one bracket, so this only catches what is far too deep; the tree counts exactly.
    if (Math.max(brackets, dashes) > 16 * MAX_DEPTH) throw new YamlMistake(TOO_DEEP, offset);
    if (token !== CST.SCALAR && token !== CST.DOCUMENT && token !== CST.FLOW_END) offset += token.length;
  }
}

/** One slip derails the parser for the lines after it, so only the first few are worth reading. */
function reportSyntax(errors: YAMLError[], findings: Findings): void {
  const lines = new Set<number>();
  for (const { code, message, pos } of errors.slice(0, 20)) {
    const line = findings.lineAt(pos[0]);
    if (lines.has(line) || lines.size === 5) continue;
    lines.add(line);
    // The parser quotes the text it met, which may have come from the environment.
    const cause = message.replace(/: ".*$/s, '');
    const hint = HINTS[code] ? `; ${HINTS[code]}` : '';
    findings.mistake(pos[0], code === 'RESOURCE_EXHAUSTION' ? TOO_DEEP : `not valid YAML: ${cause}${hint}`);
  }
}
