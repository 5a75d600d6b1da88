// Kinds as kubectl's users name them: singular, plural or short, in any case, perhaps with a group.
import { messageOf, UserError } from '../../shared/errors.js';
import { ApiError, type Kube } from '../../shared/kube/client.js';
import { kindsIn, type ApiKind } from '../../shared/kube/discovery.js';
import { nearest } from '../../shared/nearest.js';
import { groupOf } from '../../shared/kube/objects.js';

interface GroupList {
  groups: { preferredVersion: { groupVersion: string }; versions: { groupVersion: string }[] }[];
}

export interface Catalogue {
  /** Each kind once, in the version that the cluster prefers. */
  kinds: ApiKind[];
  /** Each kind in every version that is served. */
  served: ApiKind[];
  /** Group versions that did not answer. */
  unavailable: { apiVersion: string; why: string }[];
}

export async function catalogue(kube: Kube): Promise<Catalogue> {
  const { groups } = await kube.call<GroupList>('GET', '/apis');
  const versions = new Set([
    'v1',
    ...groups.flatMap((group) =>
      [group.preferredVersion, ...group.versions].map(({ groupVersion }) => groupVersion),
    ),
  ]);
  const unavailable: Catalogue['unavailable'] = [];
  const lists = await Promise.all(
    [...versions].map((apiVersion) =>
      kindsIn(kube, apiVersion).catch((error: unknown) => {
        if (apiVersion === 'v1' && error instanceof ApiError) throw error;
        unavailable.push({ apiVersion, why: messageOf(error) });
        return [];
      }),
    ),
  );
  const kinds = new Map<string, ApiKind>();
  for (const kind of lists.flat()) if (!kinds.has(qualified(kind))) kinds.set(qualified(kind), kind);
  return { kinds: [...kinds.values()], served: lists.flat(), unavailable };
}

/** `widgets.example.com`. */
export function qualified({ plural, apiVersion }: ApiKind): string {
  return [plural, groupOf(apiVersion)].filter(Boolean).join('.');
}

export function splitTarget(target: string): { kind: string; name: string } {
  const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(target) ?? [];
  if (!kind || !name)
    throw new UserError(
      `${JSON.stringify(target)} names no resource. Write KIND/NAME, such as memcached/cache.`,
    );
  return { kind, name };
}

/** All the kinds that answer to `wanted`; at least one. */
export function kindsNamed(kinds: ApiKind[], wanted: string): ApiKind[] {
  const [name = '', ...rest] = wanted.toLowerCase().split('.');
  const suffix = rest.join('.');
  const found = kinds.filter(({ names, kind, apiVersion }) => {
    const group = groupOf(apiVersion);
    return (
      [...names, kind.toLowerCase()].includes(name) &&
      ['', group, `${apiVersion.slice(group.length + 1)}.${group}`].includes(suffix)
    );
  });
  if (found.length > 0) return found;
  const meant = nearest(
    name,
    kinds.flatMap(({ names }) => names),
  );
  throw new UserError(
    `The cluster has no kind "${wanted}". ${meant && meant !== name ? `Did you mean ${meant}?` : '`kubectl api-resources` lists them.'}`,
  );
}

/** As with kubectl, a core kind wins. */
export function kindNamed(kinds: ApiKind[], wanted: string): ApiKind {
  const found = kindsNamed(kinds, wanted);
  const only = found.length === 1 ? found[0] : found.find(({ apiVersion }) => apiVersion === 'v1');
  if (!only)
    throw new UserError(`"${wanted}" could be ${found.map(qualified).join(' or ')}. Write one of those.`);
  return only;
}
