import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { isMap, type KubeObject } from '../../shared/kube/objects.js';

// What a role ships is for its own tasks to apply.
const SKIPPED = /^(\..*|node_modules|roles|collections|ansible_collections|molecule|templates)$/;

/** The CRDs in an operator's YAML files, each name once: the nearest to the top wins, then the first by path. */
export function findCrds(dir: string): KubeObject[] {
  const found = new Map<string, KubeObject>();
  for (const crd of yamlFiles(dir).flatMap(crdsIn)) {
    if (!found.has(crd.metadata.name)) found.set(crd.metadata.name, crd);
  }
  return [...found.values()];
}

function yamlFiles(top: string): string[] {
  const files: string[] = [];
  const folders = [top];
  for (const folder of folders) {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !SKIPPED.test(entry.name)) folders.push(path);
      else if (entry.isFile() && /\.ya?ml$/.test(entry.name)) files.push(path);
    }
  }
  return files;
}

function crdsIn(file: string): KubeObject[] {
  const text = readFileSync(file, 'utf8');
  if (!text.includes('CustomResourceDefinition')) return [];
  return parseAllDocuments(text, { merge: true })
    .filter((document) => document.errors.length === 0)
    .map((document): unknown => document.toJS())
    .filter(isWholeCrd);
}

/** Kustomize patches have the same kind, but no list of versions. */
function isWholeCrd(value: unknown): value is KubeObject {
  return (
    isMap(value) &&
    value.kind === 'CustomResourceDefinition' &&
    isMap(value.metadata) &&
    isMap(value.spec) &&
    Array.isArray(value.spec.versions)
  );
}
