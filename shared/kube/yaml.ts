import { LineCounter, parseDocument } from 'yaml';
import { UserError } from '../errors.js';
import { PARSE_OPTIONS, treeOf, valueOf, YamlMistake } from './yaml-tree.js';

const MAX_DEPTH = 500;
const MAX_EXPANSION = 4 * 1024 * 1024;

/** The first document of `text` as Kubernetes reads it. Big integers are `ExactNumber`s. Throws a `UserError`. */
export function parseKubeYaml(text: string): unknown {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { ...PARSE_OPTIONS, lineCounter });
  try {
    const error = document.errors.find(({ code }) => code !== 'MULTIPLE_DOCS');
    if (error) throw new YamlMistake(error.message, error.pos[0]);
    return valueOf(
      treeOf(document.contents, { maxDepth: MAX_DEPTH, maxSize: 2 * text.length + MAX_EXPANSION }),
    );
  } catch (error) {
    if (!(error instanceof YamlMistake)) throw error;
    throw new UserError(`invalid YAML at line ${lineCounter.linePos(error.offset).line}: ${error.message}`);
  }
}
