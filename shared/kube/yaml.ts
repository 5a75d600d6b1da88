import { UserError } from '../errors.js';
import { documentsOf, treeOf, valueOf, YamlMistake } from './yaml-tree.js';

const MAX_DEPTH = 256;
const MAX_EXPANSION = 4 * 1024 * 1024;

/** The first document of `text` as Kubernetes reads it. Big integers are `ExactNumber`s. Throws a `UserError`. */
export function parseKubeYaml(text: string): unknown {
  try {
    const [document] = documentsOf(text, MAX_DEPTH);
    const error = document?.errors[0];
    if (error) throw new YamlMistake(error.message, error.pos[0]);
    return valueOf(
      treeOf(document?.contents, { maxDepth: MAX_DEPTH, maxSize: 2 * text.length + MAX_EXPANSION }),
    );
  } catch (error) {
    if (!(error instanceof YamlMistake)) throw error;
    throw new UserError(
      `invalid YAML at line ${text.slice(0, error.offset).split('\n').length}: ${error.message}`,
    );
  }
}
