import { UserError } from '../errors.js';
import { blankHint } from './decode.js';
import { documentsOf, treeOf, valueOf, YamlMistake } from './tree.js';

const MAX_DEPTH = 256;
const MAX_EXPANSION = 4 * 1024 * 1024;

/** The first document of `text` as Kubernetes reads it. Big integers are `ExactNumber`s. Throws a `UserError`. */
export function parseKubeYaml(text: string): unknown {
  const [first = null] = valuesOf(text);
  return first;
}

export function parseKubeYamlDocuments(text: string): unknown[] {
  return [...valuesOf(text)];
}

function* valuesOf(text: string): Generator<unknown> {
  try {
    for (const {
      errors: [error],
      contents,
    } of documentsOf(text, MAX_DEPTH)) {
      if (error) throw new YamlMistake(error.message, error.pos[0]);
      yield valueOf(treeOf(contents, { maxDepth: MAX_DEPTH, maxSize: 2 * text.length + MAX_EXPANSION }));
    }
  } catch (error) {
    if (!(error instanceof YamlMistake)) throw error;
    const line = text.slice(0, error.offset).split('\n').length;
    const hint = blankHint(text, error.offset);
    throw new UserError(`invalid YAML at line ${line}${hint ? ` (${hint})` : ''}: ${error.message}`);
  }
}
