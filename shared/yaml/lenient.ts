// Kubernetes and the Ansible Operator read YAML with go-yaml, which accepts a few things that YAML 1.2 forbids.
// The library has no option for them.
import { Lexer, type YAMLError } from 'yaml';

type Step = () => Generator<string, string | null>;

/** Private members of the library's lexer. The tests of this folder fail if they change. */
interface Internals {
  indentNext: number;
  parseQuotedScalar: Step;
  parseFlowCollection: Step;
}

/** A lexer for which quoted text, `[...]` and `{...}` may continue on a line of any indentation. */
export function lenientLexer(): Lexer {
  const lexer = new Lexer();
  const internals = lexer as unknown as Internals;
  for (const name of ['parseQuotedScalar', 'parseFlowCollection'] as const) {
    const step = internals[name].bind(lexer);
    internals[name] = function* () {
      const { indentNext } = internals;
      internals.indentNext = 0;
      const next = yield* step();
      internals.indentNext = indentNext;
      return next;
    };
  }
  return lexer;
}

/** go-yaml reads `\'` between double quotes as an apostrophe. */
export function withoutEscapedApostrophes(quoted: string): string {
  return quoted.replace(/\\./gs, (escape) => (escape === "\\'" ? "'" : escape));
}

/** In `"a"# note` the library finds the comment too, and only objects to the missing space. */
export function isTolerated({ message }: YAMLError): boolean {
  return message.startsWith('Comments must be separated');
}
