import { ApiError, type Kube } from '../../shared/kube/client.js';
import { pathOf, type ApiKind } from '../../shared/kube/discovery.js';
import { groupOf, type Metadata, type OwnerReference } from '../../shared/kube/objects.js';
import type { Catalogue } from './kinds.js';

const METADATA = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

export interface Owned {
  kind: ApiKind;
  metadata: Pick<
    Metadata,
    'name' | 'namespace' | 'uid' | 'resourceVersion' | 'labels' | 'annotations' | 'ownerReferences'
  >;
}

/** Where an owner is, as the garbage collector would look for it. */
export type Whereabouts =
  | { is: 'there' | 'leaving' | 'gone' | 'unknown' }
  | { is: 'elsewhere'; namespace: string };

interface Seen {
  kind: ApiKind;
  namespace?: string;
  name: string;
  leaving: boolean;
}

/** The metadata of a cluster's objects. No object's content is fetched. */
export class Inventory {
  readonly owned: Owned[] = [];
  count = 0;
  private readonly byUid = new Map<string, Seen>();
  private readonly names = new Map<string, Set<string>>();
  private readonly searches = new Map<ApiKind, Promise<unknown>>();

  constructor(
    private readonly kube: Kube,
    private readonly catalogue: Catalogue,
  ) {}

  async read(kind: ApiKind, namespace: string | undefined): Promise<void> {
    await this.each(
      kind,
      namespace,
      ({
        name,
        namespace,
        uid,
        resourceVersion,
        labels,
        annotations = {},
        ownerReferences,
        deletionTimestamp,
      }) => {
        this.count++;
        if (!ownerReferences?.length || deletionTimestamp) return;
        const ours = Object.fromEntries(
          Object.entries(annotations).filter(([key]) => key.startsWith('soloist.dev/o')),
        );
        this.owned.push({
          kind,
          metadata: { name, namespace, uid, resourceVersion, labels, annotations: ours, ownerReferences },
        });
      },
    );
  }

  kindOf({ apiVersion, kind }: OwnerReference): ApiKind | undefined {
    return this.catalogue.kinds.find(
      (one) => one.kind === kind && groupOf(one.apiVersion) === groupOf(apiVersion),
    );
  }

  /** Whether the cluster serves, or may serve, the kind in the very version that the reference names. */
  servesVersion({ apiVersion, kind }: OwnerReference): boolean {
    const { served, unavailable } = this.catalogue;
    return (
      served.some((one) => one.kind === kind && one.apiVersion === apiVersion) ||
      unavailable.some((one) => one.apiVersion === apiVersion)
    );
  }

  namesOf(kind: ApiKind, namespace: string | undefined): Set<string> {
    return this.names.get(pathOf(kind, kind.namespaced ? namespace : undefined)) ?? new Set();
  }

  /** `namespace` is the dependent's. An owner that the lists did not show is asked for, since it may be newer than they are. */
  async locate(reference: OwnerReference, namespace: string | undefined): Promise<Whereabouts> {
    const kind = this.kindOf(reference);
    const isSilent = this.catalogue.unavailable.some(
      ({ apiVersion }) => groupOf(apiVersion) === groupOf(reference.apiVersion),
    );
    if (!kind) return { is: isSilent ? 'unknown' : 'gone' };
    try {
      if (!this.byUid.has(reference.uid) && (namespace || !kind.namespaced))
        await this.fetch(kind, namespace, reference.name);
    } catch (error) {
      if (error instanceof ApiError) return { is: 'unknown' };
      throw error;
    }
    if (!this.byUid.has(reference.uid)) await this.searchEverywhere(kind);
    const seen = this.byUid.get(reference.uid);
    if (seen?.kind !== kind || seen.name !== reference.name) return { is: 'gone' };
    if (seen.namespace && seen.namespace !== namespace) return { is: 'elsewhere', namespace: seen.namespace };
    return { is: seen.leaving ? 'leaving' : 'there' };
  }

  private async fetch(kind: ApiKind, namespace: string | undefined, name: string): Promise<void> {
    try {
      const path = pathOf(kind, kind.namespaced ? namespace : undefined, name);
      this.note(
        kind,
        (await this.kube.call('GET', path, undefined, { accept: METADATA.replace('List', '') })).metadata,
      );
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 404) throw error;
    }
  }

  /** Without the right to, an owner in another namespace is reported as gone, which is how the collector sees it. */
  private searchEverywhere(kind: ApiKind): Promise<unknown> {
    const search =
      this.searches.get(kind) ?? this.each(kind, undefined, () => undefined).catch(() => undefined);
    this.searches.set(kind, search);
    return search;
  }

  private async each(
    kind: ApiKind,
    namespace: string | undefined,
    visit: (metadata: Metadata) => void,
  ): Promise<void> {
    const take = ({ metadata }: { metadata: Metadata }): void => {
      this.note(kind, metadata);
      visit(metadata);
    };
    await this.kube.list(pathOf(kind, namespace), take, { accept: METADATA });
  }

  private note(kind: ApiKind, { uid, namespace, name, deletionTimestamp }: Metadata): void {
    this.byUid.set(uid, { kind, namespace, name, leaving: deletionTimestamp !== undefined });
    const key = pathOf(kind, namespace);
    this.names.set(key, (this.names.get(key) ?? new Set<string>()).add(name));
  }
}
