import { apiVersionOf, type GroupVersionKind } from './kinds.js';
import { UserError } from '../errors.js';
import type { Kube } from './client.js';

/** Enough to address a kind's objects. */
export interface Collection {
  apiVersion: string;
  plural: string;
}

export interface ApiKind extends Collection {
  kind: string;
  namespaced: boolean;
  /** It has a `status` subresource. */
  hasStatus: boolean;
  verbs: string[];
  /** Singular, plural and short names. */
  names: string[];
}

interface ResourceList {
  resources?: {
    name: string;
    singularName?: string;
    shortNames?: string[];
    kind: string;
    namespaced: boolean;
    verbs?: string[];
  }[];
}

function groupPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

export function pathOf({ apiVersion, plural }: Collection, namespace?: string, name?: string): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${groupPath(apiVersion)}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

/** Asks about one group version only, so that a broken aggregated API elsewhere does not matter. */
export async function kindsIn(kube: Kube, apiVersion: string): Promise<ApiKind[]> {
  const resources = (await kube.find<ResourceList>(groupPath(apiVersion)))?.resources ?? [];
  return resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, namespaced, verbs = [], singularName, shortNames = [] }) => ({
      apiVersion,
      plural: name,
      kind,
      namespaced,
      verbs,
      hasStatus: resources.some((other) => other.name === `${name}/status`),
      names: [singularName || kind.toLowerCase(), name, ...shortNames],
    }));
}

export class MissingKind extends UserError {
  constructor(wanted: GroupVersionKind) {
    super(
      `The cluster has no kind ${wanted.kind} in ${apiVersionOf(wanted)}. Apply its CRD with \`kubectl apply -f\`.`,
    );
  }
}

/** Asks each time, since a CRD may gain a subresource, or come back with another plural or scope. */
export class Discovery {
  constructor(private readonly kube: Kube) {}

  async find(wanted: GroupVersionKind): Promise<ApiKind | undefined> {
    return (await kindsIn(this.kube, apiVersionOf(wanted))).find((one) => one.kind === wanted.kind);
  }

  async kind(wanted: GroupVersionKind): Promise<ApiKind> {
    const kind = await this.find(wanted);
    if (!kind) throw new MissingKind(wanted);
    return kind;
  }
}
