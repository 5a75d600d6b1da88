// What a run has sent of a child. Only the labels, annotations and shared fields that it sent are its business.
import { LAST_APPLIED } from '../../../shared/contract/annotations.js';
import { isBookkeeping } from '../../../shared/due/bookkeeping.js';
import { fieldsOf, MARK_KEY_LENGTH, markKey } from '../../../shared/due/fingerprint.js';
import { isMap, type KubeObject, type Metadata } from '../../../shared/kube/objects.js';
import type { Child } from '../../../shared/records/record.js';

/** They all go into the record, which has room for about a thousand children. */
const MAX_SHARED_FIELDS = 500;

export function keysOf(child: Child | undefined): string[] {
  return child?.marks?.map((mark) => mark.slice(0, MARK_KEY_LENGTH)) ?? [];
}

export function fieldsIn(child: Child | undefined): string[] {
  return child?.fields ?? [];
}

export function sentKeys(uid: string, sent: Partial<Metadata>): string[] {
  return (['labels', 'annotations'] as const).flatMap((type) =>
    Object.keys(sent[type] ?? {})
      .filter((key) => !isBookkeeping(key))
      .map((key) => markKey(uid, type, key)),
  );
}

/** The fields of a shared object whose removal is a change: those that a run sent, and that it has. */
export function wantedFields(
  { metadata }: KubeObject,
  present: string[],
  [earlier, body]: [string[], unknown?],
): string[] {
  const sent = new Set([...earlier, ...(isMap(body) ? fieldsOf(metadata.uid, body) : [])]);
  return present.filter((field) => sent.has(field)).slice(0, MAX_SHARED_FIELDS);
}

export function appliedKeys(object: KubeObject): string[] {
  const { metadata } = lastApplied(object);
  return isMap(metadata) ? sentKeys(object.metadata.uid, metadata) : [];
}

/** A client-side apply that changes nothing sends nothing, but the object says what it sent before. */
export function lastApplied({ metadata }: KubeObject): Record<string, unknown> {
  try {
    const applied: unknown = JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? '{}');
    return isMap(applied) ? applied : {};
  } catch {
    return {};
  }
}
