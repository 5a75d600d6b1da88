// Discovery for the CRDs that a plan would create, so that a playbook can go on to use them.
import type { KubeObject } from '../../../shared/kube/objects.js';

interface Definition {
  group: string;
  scope: string;
  names: { kind: string; plural: string; singular?: string; shortNames?: string[] };
  versions: { name: string }[];
}

export interface DiscoveryDocument {
  groups?: { name: string; versions: unknown[] }[];
  resources?: unknown[];
}

const VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];

export function definitionsAmong(created: KubeObject[]): Definition[] {
  return created
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .map(({ spec }) => spec as Definition);
}

/** `real` is the API server's document at `path`, if it has one. Returns undefined if the plan adds nothing to it. */
export function withPlannedKinds(
  path: string,
  real: DiscoveryDocument | undefined,
  definitions: Definition[],
): object | undefined {
  const [root, group, version] = (path.split('?')[0] ?? '').split('/').filter(Boolean);
  if (root !== 'apis') return undefined;
  if (group === undefined) return real && { ...real, groups: withGroups(real.groups ?? [], definitions) };
  const added = definitions
    .filter((one) => one.group === group && one.versions.some(({ name }) => name === version))
    .map(({ names, scope }) => ({
      name: names.plural,
      singularName: names.singular ?? '',
      kind: names.kind,
      shortNames: names.shortNames,
      namespaced: scope === 'Namespaced',
      verbs: VERBS,
    }));
  if (added.length === 0) return undefined;
  return {
    apiVersion: 'v1',
    kind: 'APIResourceList',
    groupVersion: `${group}/${version}`,
    resources: [...(real?.resources ?? []), ...added],
  };
}

function withGroups(groups: NonNullable<DiscoveryDocument['groups']>, definitions: Definition[]): unknown[] {
  const all = new Map<string, { versions: unknown[] }>(groups.map((group) => [group.name, group]));
  for (const { group, versions } of definitions) {
    const known = all.get(group);
    const added = versions.map(({ name }) => ({ groupVersion: `${group}/${name}`, version: name }));
    const distinct = new Map([...(known?.versions ?? []), ...added].map((one) => [JSON.stringify(one), one]));
    all.set(group, {
      ...{ name: group, preferredVersion: added[0] },
      ...known,
      versions: [...distinct.values()],
    });
  }
  return [...all.values()];
}
