import type { GroupVersionKind } from '../kube/kinds.js';
import { didYouMean, type Field } from './field.js';

export const KIND_KEYS = ['group', 'version', 'kind'] as const;
export const GROUP = /^(?:[a-z\d][a-z\d.-]{0,252})?$/;
export const VERSION = /^[a-z\d][a-z\d-]{0,62}$/;
export const KIND = /^[A-Za-z][A-Za-z\d-]{0,62}$/;

export function readKind(keys: Record<(typeof KIND_KEYS)[number], Field>): GroupVersionKind {
  return {
    group: keys.group.matching(GROUP, 'cache.example.com (lower case, with no version)') ?? '',
    version: keys.version.required(VERSION, 'v1alpha1 (lower case, with no group)'),
    kind: keys.kind.required(KIND, 'Memcached'),
  };
}

export function kindHint(key: string): string {
  return /^api_?version$/i.test(key) ? '; give group and version as two keys' : '';
}

/** Kinds of our own settings, which are watched and so must be right. */
export function readKinds(field: Field): GroupVersionKind[] {
  return entriesOf(field).map(readKind);
}

/** The Ansible Operator takes any entry here, and one that names no real kind does nothing. */
export function readBlacklist(field: Field): GroupVersionKind[] {
  return entriesOf(field).map((keys) => {
    const [group = '', version = '', kind = ''] = KIND_KEYS.map((key) => keys[key].text());
    if (!kind) keys.kind.warn('missing, so this entry matches nothing');
    if (group.includes('/')) keys.group.warn('holds a version, so this entry matches nothing');
    if (group === 'core') keys.group.warn('matches nothing; the group of core kinds is ""');
    if (version.includes('/')) keys.version.warn('holds a group; give that under group');
    return { group, version, kind };
  });
}

function entriesOf(field: Field): Record<(typeof KIND_KEYS)[number], Field>[] {
  return field
    .filledList()
    .filter(
      (entry) =>
        entry.isMap || entry.mistake('must be a map such as {group: apps, version: v1, kind: Deployment}'),
    )
    .map((entry) =>
      entry.keys(KIND_KEYS, (unknown, key) =>
        unknown.warn(`unknown key, ignored${kindHint(key) || didYouMean(key, KIND_KEYS)}`),
      ),
    );
}
