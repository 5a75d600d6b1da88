import { parseExact, stringifyExact } from '../../../shared/yaml/exact-json.js';
import { isMap, type Metadata, type OwnerReference } from '../../../shared/kube/objects.js';
import { parseKubeYaml } from '../../../shared/yaml/parse.js';
import type { Edit } from './ownership.js';
import { appendMetadata, readMetadata } from './protobuf.js';

/** A write's body, whatever its encoding. */
export interface Body {
  /** The parsed JSON or YAML, if it is either. */
  value?: unknown;
  /** What the body says of these fields, less anything of the wrong type. */
  metadata: Partial<Metadata>;
  /** It sets or removes owner references. */
  namesOwners: boolean;
  /** The same bytes, when there is nothing to change. JSON is YAML too, so the content type stays. */
  edited(edit: Edit): Buffer;
}

/** A body that cannot be read is sent as it is, for the API server to judge. */
export function readBody(bytes: Buffer, contentType: string): Body {
  const unlessEmpty = (apply: (edit: Edit) => Buffer) => (edit: Edit) =>
    Object.keys(edit).length > 0 ? apply(edit) : bytes;
  try {
    if (contentType.includes('protobuf')) {
      const metadata = readMetadata(bytes);
      return { metadata, namesOwners: false, edited: unlessEmpty((edit) => appendMetadata(bytes, edit)) };
    }
    const value = parseText(bytes.toString(), contentType.includes('yaml'));
    const view = Array.isArray(value) ? patchedMetadata(value) : (value as { metadata?: unknown }).metadata;
    const encode = (edit: Edit): unknown =>
      Array.isArray(value) ? guardedPatch(value, edit) : editedObject(value as Record<string, unknown>, edit);
    return {
      value,
      metadata: wellTyped(view),
      namesOwners: isMap(view) && 'ownerReferences' in view,
      edited: unlessEmpty((edit) => Buffer.from(stringifyExact(encode(edit)))),
    };
  } catch {
    return { metadata: {}, namesOwners: false, edited: () => bytes };
  }
}

function parseText(text: string, mayBeYaml: boolean): unknown {
  try {
    return parseExact(text);
  } catch (error) {
    if (!mayBeYaml) throw error;
    return parseKubeYaml(text);
  }
}

function wellTyped(metadata: unknown): Partial<Metadata> {
  const { name, resourceVersion, labels, annotations, ownerReferences } = isMap(metadata) ? metadata : {};
  const text = (value: unknown): string | undefined =>
    typeof value === 'string' && value ? value : undefined;
  const map = (value: unknown): Record<string, string> | undefined =>
    isMap(value) ? (value as Record<string, string>) : undefined;
  return {
    name: text(name),
    resourceVersion: text(resourceVersion),
    labels: map(labels),
    annotations: map(annotations),
    ownerReferences: Array.isArray(ownerReferences)
      ? (ownerReferences.filter(isMap) as unknown as OwnerReference[])
      : undefined,
  };
}

function editedObject(object: Record<string, unknown>, { annotations, ...replaced }: Edit): unknown {
  const metadata = isMap(object.metadata) ? object.metadata : {};
  const merged = annotations && {
    annotations: { ...(isMap(metadata.annotations) ? metadata.annotations : {}), ...annotations },
  };
  return { ...object, metadata: { ...metadata, ...replaced, ...merged } };
}

/** Owners that a JSON Patch repeats are merged after the write. */
function guardedPatch(operations: unknown[], { resourceVersion }: Edit): unknown {
  return resourceVersion
    ? [...operations, { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion }]
    : operations;
}

/** The metadata that a JSON Patch's operations set. */
function patchedMetadata(operations: unknown[]): Record<string, unknown> {
  let metadata: Record<string, unknown> = {};
  for (const { op, path, value = null } of operations.filter(isMap)) {
    const [, root, field, key] = String(path).split('/');
    if (op === 'test' || root !== 'metadata') continue;
    if (field === undefined) metadata = { ...(isMap(value) ? value : {}) };
    else if (key === undefined || field === 'ownerReferences') metadata = { ...metadata, [field]: value };
    else {
      const name = key.replaceAll('~1', '/').replaceAll('~0', '~');
      metadata = { ...metadata, [field]: { ...(metadata[field] as object | undefined), [name]: value } };
    }
  }
  return metadata;
}
