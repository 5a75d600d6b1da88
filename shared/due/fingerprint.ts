import { createHash } from 'node:crypto';
import { stringifyExact } from '../yaml/exact-json.js';
import { groupOf, isMap, type KubeObject } from '../kube/objects.js';
import { OWNERSHIP, SHARED_MANAGER } from '../contract/annotations.js';

/** A hash for each top-level field, so that a cause can name the field and never a value. */
export type Parts = Record<string, string>;

/** What we remember of an object. Every hash is salted with its UID. */
export interface Fingerprint {
  /** Tells the object from a later one of the same name. */
  instance: string;
  parts: Parts;
  status: string;
  /** One mark for each label and annotation, joined with spaces. A mark is its key's hash, then its value's. */
  marks: string;
  /** A Job or Pod has reached its end. */
  ended: boolean;
  /** On a shared object: a hash for each write to its content that no run made. */
  outsiders?: string[];
}

export const MARK_KEY_LENGTH = 7;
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
  return {
    instance: hash(uid, 'instance', 8),
    parts: contentParts(object),
    status: hash(uid, object.status),
    marks: [...marks('labels', labels), ...marks('annotations', annotations)].join(' '),
    ended: hasEnded(object),
    outsiders: annotations[OWNERSHIP] === 'share' ? outsiders(object) : undefined,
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

export function differingParts(before: Parts, after: Parts): string[] {
  return Object.keys({ ...before, ...after }).filter((field) => before[field] !== after[field]);
}

/** Leaves out what Kubernetes' own controllers write after an object is created. */
function withoutFilledIn(object: KubeObject): Record<string, unknown> {
  const withoutSpec = (...fields: string[]): Record<string, unknown> => ({
    ...object,
    spec: Object.entries(isMap(object.spec) ? object.spec : {}).filter(([field]) => !fields.includes(field)),
  });
  switch (`${groupOf(object.apiVersion)}/${object.kind}`) {
    case '/PersistentVolumeClaim':
      return withoutSpec('volumeName', 'storageClassName');
    case '/PersistentVolume':
      return withoutSpec('claimRef');
    case '/Pod':
      return withoutSpec('nodeName');
    case '/Namespace':
      return withoutSpec('finalizers');
    case '/ServiceAccount':
      return { ...object, secrets: undefined, imagePullSecrets: ownPullSecrets(object) };
    case '/Secret':
      return object.type === 'kubernetes.io/service-account-token' ? { ...object, data: undefined } : object;
    case 'rbac.authorization.k8s.io/ClusterRole':
      return object.aggregationRule ? { ...object, rules: undefined } : object;
    default:
      return object;
  }
}

/** OpenShift adds a pull secret to every account. */
function ownPullSecrets({ metadata, imagePullSecrets = [] }: KubeObject): unknown {
  const own = (imagePullSecrets as { name?: string }[]).filter(
    ({ name }) => !name?.startsWith(`${metadata.name}-dockercfg-`),
  );
  return own.length > 0 ? own : undefined;
}

function hasEnded({ apiVersion, kind, status }: KubeObject): boolean {
  const { phase, conditions } = (status ?? {}) as {
    phase?: string;
    conditions?: { type: string; status: string }[];
  };
  if (apiVersion === 'v1' && kind === 'Pod') return phase === 'Succeeded' || phase === 'Failed';
  if (apiVersion !== 'batch/v1' || kind !== 'Job') return false;
  return (conditions ?? []).some(
    ({ type, status }) => (type === 'Complete' || type === 'Failed') && status === 'True',
  );
}

function outsiders({ metadata: { uid, managedFields = [] } }: KubeObject): string[] {
  return managedFields
    .filter(({ manager, subresource }) => manager !== SHARED_MANAGER && subresource !== 'status')
    .filter(({ fieldsV1 = {} }) => Object.keys(fieldsV1).some((field) => !NOT_CONTENT.has(field.slice(2))))
    .map(({ manager, time }) => hash(uid, [manager, time], 8));
}
