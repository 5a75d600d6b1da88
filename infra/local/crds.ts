import { accessSync, constants, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '../../shared/errors.js';
import { isMap, type KubeObject } from '../../shared/kube/objects.js';
import { textOf } from '../../shared/yaml/decode.js';
import { parseExact, stringifyExact } from '../../shared/yaml/exact-json.js';
import { parseKubeYamlDocuments } from '../../shared/yaml/parse.js';
import type { Kubectl } from './kubectl.js';

// A CRD inside a role is left for that role's own tasks to apply.
const SKIPPED = /^(\..*|node_modules|roles|collections|ansible_collections|molecule|templates)$/;

/**
 * The CRDs in an operator's YAML and JSON files, read as kubectl reads them. If two have the same name, the one in the highest folder is taken, and then
 * the first by path.
 */
export function findCrds(dir: string): KubeObject[] {
  const found = new Map<string, KubeObject>();
  for (const crd of manifestFiles(dir).flatMap(crdsIn)) {
    if (!found.has(crd.metadata.name)) found.set(crd.metadata.name, crd);
  }
  return [...found.values()];
}

/** Applies the CRDs, and waits until they are served. */
export async function applyCrds(kubectl: Kubectl, crds: KubeObject[], patience = '2m'): Promise<void> {
  if (crds.length === 0) return;
  const list = stringifyExact({ apiVersion: 'v1', kind: 'List', items: crds });
  // Client-side apply would copy each schema into an annotation, and large ones do not fit.
  await kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], list);
  await kubectl(['wait', '--for=condition=Established', `--timeout=${patience}`, '-f', '-'], list);
}

function manifestFiles(top: string): string[] {
  const files: string[] = [];
  const folders = [top];
  for (const folder of folders) {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (!isReadable(path)) continue;
      if (entry.isDirectory() && !SKIPPED.test(entry.name)) folders.push(path);
      else if (/\.(?:ya?ml|json)$/i.test(entry.name) && statSync(path).isFile()) files.push(path);
    }
  }
  return files;
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function crdsIn(file: string): KubeObject[] {
  const text = textOf(readFileSync(file));
  if (!text.includes('CustomResourceDefinition')) return [];
  try {
    const documents = /\.json$/i.test(file) ? [parseExact(text)] : parseKubeYamlDocuments(text);
    return documents.flatMap(itemsOf).filter(isWholeCrd);
  } catch (error) {
    const isTemplate = /\{[{%]/.test(text);
    if (isTemplate) return [];
    throw new UserError(`${file} seems to hold a CRD, but cannot be read. Mend it: ${messageOf(error)}`);
  }
}

/** `kubectl get -o yaml` prints several objects as one List. */
function itemsOf(document: unknown): unknown[] {
  return isMap(document) && Array.isArray(document.items) ? document.items : [document];
}

/** Kustomize patches have the same kind, but no list of versions. */
function isWholeCrd(value: unknown): value is KubeObject {
  return (
    isMap(value) &&
    value.kind === 'CustomResourceDefinition' &&
    isMap(value.metadata) &&
    typeof value.metadata.name === 'string' &&
    isMap(value.spec) &&
    Array.isArray(value.spec.versions)
  );
}
