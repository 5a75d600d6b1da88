// Patches for an object that exists only in the plan, which the API server therefore cannot patch.
import jsonPatch, { type Operation } from 'fast-json-patch';
import { parseExact, stringifyExact } from '../../../shared/yaml/exact-json.js';
import { isMap } from '../../../shared/kube/objects.js';

/** The keys by which Kubernetes' own kinds merge lists. We have no schemas, so we take the first key that every item has. */
const MERGE_KEYS = ['uid', 'mountPath', 'devicePath', 'containerPort', 'port', 'name', 'ip', 'topologyKey'];

/** Exact for JSON and merge patches; a close guess for strategic merges and server-side applies. Throws if it does not apply. */
export function patched(object: unknown, patch: unknown, contentType: string): unknown {
  if (Array.isArray(patch))
    return jsonPatch.applyPatch(parseExact(stringifyExact(object)), patch as Operation[], true).newDocument;
  return merged(object, patch, /strategic|apply/.test(contentType));
}

function merged(base: unknown, patch: unknown, strategic: boolean): unknown {
  if (strategic && Array.isArray(base) && Array.isArray(patch)) return mergedList(base, patch);
  if (!isMap(patch)) return patch;
  const result = new Map(
    Object.entries(isMap(base) && !(strategic && patch.$patch === 'replace') ? base : {}),
  );
  for (const [key, value] of Object.entries(patch)) {
    if (strategic && /^\$(?:patch|retainKeys|setElementOrder|deleteFromPrimitiveList)/.test(key)) continue;
    if (value === null) result.delete(key);
    else result.set(key, merged(result.get(key), value, strategic));
  }
  return Object.fromEntries(result);
}

function mergedList(base: unknown[], patch: unknown[]): unknown[] {
  const all = [...base, ...patch];
  const key = MERGE_KEYS.find((candidate) => all.every((item) => isMap(item) && candidate in item));
  // A binding's subjects have names, and are replaced whole.
  if (!key || (key === 'name' && all.some((item) => 'kind' in (item as object)))) return patch;
  const items = new Map((base as Record<string, unknown>[]).map((item) => [item[key], item as unknown]));
  for (const item of patch as Record<string, unknown>[]) {
    if (item.$patch === 'delete') items.delete(item[key]);
    else items.set(item[key], merged(items.get(item[key]), item, true));
  }
  return [...items.values()];
}
