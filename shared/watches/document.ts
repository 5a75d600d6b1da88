import { isScalar, type Document, type YAMLError } from 'yaml';
import { blankHint } from '../yaml/decode.js';
import { documentsOf, treeOf, YamlMistake, type Tree } from '../yaml/tree.js';
import type { Findings } from './findings.js';

const MAX_DEPTH = 64;
const MAX_SIZE = 4_000_000;
const INDENTATION =
  'line this up with its neighbours, and quote a value that holds ": " or begins with a sign';

const HINTS: Readonly<Record<string, string>> = {
  BAD_INDENT: INDENTATION,
  BLOCK_AS_IMPLICIT_KEY: INDENTATION,
  UNEXPECTED_TOKEN: INDENTATION,
  MULTILINE_IMPLICIT_KEY: 'a key needs a colon and a space after it',
  BAD_SCALAR_START: 'quote the value',
};

/** The file's YAML, or undefined if it is empty. Throws if it is not YAML. */
export function readDocument(text: string, findings: Findings): Tree | undefined {
  try {
    const [first, second] = nonEmptyDocuments(text);
    reportSyntax(first?.errors ?? [], text, findings);
    if (second) {
      findings.warn(
        second.range[0],
        'only the first YAML document is read; remove this --- to use what follows',
      );
    }
    if (first && !findings.failed) return treeOf(first.contents, treeOptions(findings));
  } catch (error) {
    if (error instanceof YamlMistake) findings.mistake(error.offset, error.message);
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

function* nonEmptyDocuments(text: string): Generator<Document.Parsed> {
  for (const document of documentsOf(text, MAX_DEPTH)) {
    const { contents, errors } = document;
    if (errors.length > 0 || !isScalar(contents) || contents.source) yield document;
  }
}

/** One slip derails the parser for the lines after it, so only the first few are worth reading. */
function reportSyntax(errors: YAMLError[], text: string, findings: Findings): void {
  const lines = new Set<number>();
  for (const { code, message, pos } of errors.slice(0, 20)) {
    const line = findings.lineAt(pos[0]);
    if (lines.has(line) || lines.size === 5) continue;
    lines.add(line);
    // The parser quotes the text it met, which may have come from the environment.
    const cause = message.replace(/: ".*$/s, '');
    const advice = blankHint(text, pos[0]) ?? HINTS[code];
    const hint = advice ? `; ${advice}` : '';
    findings.mistake(pos[0], `not valid YAML: ${cause}${hint}`);
  }
}
