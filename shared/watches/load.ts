import { apiVersionOf } from '../kube/kinds.js';
import { readDocument } from './document.js';
import { Field } from './field.js';
import { Findings } from './findings.js';
import { readWatch } from './read-watch.js';
import type { LoadOptions } from './target.js';
import { readText } from './text.js';
import type { Watch } from './watch.js';

const MAX_WATCHES = 1000;

/** Reads a watches file, or throws one `UserError` that lists all of its mistakes. */
export function loadWatches(file: string, options: LoadOptions): { watches: Watch[]; warnings: string[] } {
  const source = readText(file, options.cwd, options.env);
  const findings = new Findings(file, (offset) => source.lineAt(offset));
  const tree = readDocument(source.text, findings);
  const root = new Field(findings, '', tree?.offset ?? 0, tree);
  const entries = tree?.type === 'list' ? root.filledList() : [];
  if (entries.length === 0) {
    root.mistake('must be a list of watches, each beginning with a dash, as in "- group: cache.example.com"');
  } else if (entries.length > MAX_WATCHES) root.mistake(`holds more than ${MAX_WATCHES} watches`);
  if (findings.failed) throw findings.error();

  const watches = readAll(entries, options);
  if (findings.failed) throw findings.error();
  return { watches, warnings: findings.warnings() };
}

function readAll(entries: Field[], options: LoadOptions): Watch[] {
  const seen = new Map<string, Field>();
  return entries.flatMap((entry) => {
    if (!entry.isMap)
      return entry.mistake('a watch must be a map of group, version, kind, and playbook or role') ?? [];
    const watch = readWatch(entry, options);
    const name = `${watch.kind} in ${apiVersionOf(watch)}`;
    const first = seen.get(name);
    if (first) entry.mistake(`kind: ${name} is already watched at line ${first.line}; remove one of the two`);
    else if (watch.kind && watch.version) seen.set(name, entry);
    return [watch];
  });
}
