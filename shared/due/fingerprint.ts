import { createHash } from 'node:crypto';
import { conditionsIn, restingStatus, withoutFilledIn } from './bookkeeping.js';
import { stringifyExact } from '../yaml/exact-json.js';
import { isMap, type KubeObject } from '../kube/objects.js';
import { OWNERSHIP, SHARED_MANAGER } from '../contract/annotations.js';

/** A hash for each top-level field, so that a cause can name the field and never a value. */
export type Parts = Record<string, string>;

/** What we remember of an object. Every hash is salted with its UID. */
export interface Fingerprint {
  /** Tells the object from a later one of the same name. */
  instance: string;
  parts: Parts;
  status: string;
  /** The hash of the status with its bookkeeping, which is what a record of release 0.1.0 holds. */
  wholeStatus?: string;
  /** One mark for each label and annotation, joined with spaces. A mark is its key's hash, then its value's. */
  marks: string;
  /** A Job or Pod has reached its end. */
  ended: boolean;
  /** On a shared object: a hash for each write to its content that no run made. */
  outsiders?: string[];
  /** On a shared object: a hash of the path of each field that it has. */
  fields?: string[];
}

export const MARK_KEY_LENGTH = 7;
const FIELD_DEPTH = 8;
const NOT_CONTENT = new Set(['apiVersion', 'kind', 'metadata', 'status']);

export function hash(salt: string, value: unknown, length = 12): string {
  return createHash('sha256')
    .update(`${salt}\0${stringifyExact(value ?? null)}`)
    .digest('base64url')
    .slice(0, length);
}

export function fingerprintOf(object: KubeObject): Fingerprint {
  const { uid, labels = {}, annotations = {} } = object.metadata;
  const marks = (type: MarkType, map: Record<string, string>): string[] =>
    Object.entries(map).map(([key, value]) => markKey(uid, type, key) + hash(uid, [key, value], 8));
  const status = hash(uid, restingStatus(object.status));
  const wholeStatus = hash(uid, object.status);
  const isShared = annotations[OWNERSHIP] === 'share';
  return {
    instance: hash(uid, 'instance', 8),
    parts: contentParts(object),
    status,
    wholeStatus: wholeStatus === status ? undefined : wholeStatus,
    marks: [...marks('labels', labels), ...marks('annotations', annotations)].join(' '),
    ended: hasEnded(object),
    outsiders: isShared ? outsiders(object) : undefined,
    fields: isShared ? fieldsOf(uid, object) : undefined,
  };
}

export type MarkType = 'labels' | 'annotations';

/** Begins with `l` or `a`. */
export function markKey(uid: string, type: MarkType, key: string): string {
  return type.charAt(0) + hash(uid, key, MARK_KEY_LENGTH - 1);
}

/** The API server orders keys the same way in every answer, so they are hashed as they come. */
export function contentParts(object: KubeObject): Parts {
  const fields = Object.entries(withoutFilledIn(object)).filter(
    ([field, value]) => !NOT_CONTENT.has(field) && value !== undefined,
  );
  return Object.fromEntries(fields.map(([field, value]) => [field, hash(object.metadata.uid, value)]));
}

/** A field may be named `constructor` or `__proto__`, which every object inherits. */
export function partOf(parts: Parts, field: string): string | undefined {
  return Object.hasOwn(parts, field) ? parts[field] : undefined;
}

export function differingParts(before: Parts, after: Parts): string[] {
  return Object.keys({ ...before, ...after }).filter(
    (field) => partOf(before, field) !== partOf(after, field),
  );
}

/** A hash of the path of each value in an object, or in what a run sent for it. A list's items count by their names. */
export function fieldsOf(uid: string, object: Record<string, unknown>): string[] {
  const paths = (value: unknown, path: string[]): string[][] => {
    const named = Array.isArray(value)
      ? value.filter(isMap).filter(({ name }) => typeof name === 'string')
      : [];
    const inside = isMap(value)
      ? Object.entries(value)
      : named.map((item) => [item.name as string, item] as const);
    if (inside.length === 0 || path.length >= FIELD_DEPTH) return [path];
    return inside.flatMap(([key, item]) => paths(item, [...path, key]));
  };
  return Object.entries(object)
    .filter(([field]) => !NOT_CONTENT.has(field))
    .flatMap(([field, value]) => paths(value, [field === 'stringData' ? 'data' : field]))
    .map((path) => hash(uid, path, 6));
}

function hasEnded({ apiVersion, kind, status }: KubeObject): boolean {
  if (apiVersion === 'v1' && kind === 'Pod')
    return isMap(status) && (status.phase === 'Succeeded' || status.phase === 'Failed');
  if (apiVersion !== 'batch/v1' || kind !== 'Job') return false;
  return conditionsIn(status).some(
    ({ type, status }) => (type === 'Complete' || type === 'Failed') && status === 'True',
  );
}

function outsiders({ metadata: { uid, managedFields = [] } }: KubeObject): string[] {
  return managedFields
    .filter(({ manager, subresource }) => manager !== SHARED_MANAGER && subresource !== 'status')
    .filter(({ fieldsV1 = {} }) => Object.keys(fieldsV1).some((field) => !NOT_CONTENT.has(field.slice(2))))
    .map(({ manager, time }) => hash(uid, [manager, time], 8));
}
