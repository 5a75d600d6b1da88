import { hasStatus, retryOnConflict, type Kube } from '../../shared/kube/client.js';
import { pathOf } from '../../shared/kube/discovery.js';
import { groupOf, type Identity, type OwnerReference } from '../../shared/kube/objects.js';
import { mergeOwners } from '../../shared/kube/owners.js';
import { messageOf } from '../../shared/errors.js';
import type { Inventory, Owned } from './inventory.js';
import { suspectedSwap } from './swaps.js';

export interface Finding extends Identity {
  problem:
    | 'duplicate-owner'
    | 'owner-gone'
    | 'owner-in-other-namespace'
    | 'owner-version-not-served'
    | 'suspected-swap';
  detail: string;
  /** With --fix, on duplicates. */
  fixed?: boolean;
}

/** Judges objects that have owners. */
export class Auditor {
  /** Kinds of owner that could not be read. */
  readonly unreadOwners = new Set<string>();

  constructor(
    private readonly kube: Kube,
    private readonly inventory: Inventory,
    private readonly fixes: boolean,
  ) {}

  async examine(object: Owned): Promise<Finding[]> {
    const { kind, metadata } = object;
    const about = {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      namespace: metadata.namespace,
      name: metadata.name,
    };
    const found = [
      ...(await this.duplicates(object)),
      ...(await this.misplaced(object)),
      ...this.unserved(object),
      ...this.swaps(object),
    ];
    return found.map((finding) => ({ ...about, ...finding }));
  }

  private async duplicates(object: Owned): Promise<Omit<Finding, keyof Identity>[]> {
    const owners = object.metadata.ownerReferences ?? [];
    const times = ({ uid }: OwnerReference): number => owners.filter((other) => other.uid === uid).length;
    const repeated = mergeOwners(owners).filter((owner) => times(owner) > 1);
    if (repeated.length === 0) return [];
    const detail = repeated.map((owner) => `${nameOf(owner)} is listed ${times(owner)} times`).join(', ');
    if (!this.fixes) return [{ problem: 'duplicate-owner', detail }];
    const obstacle = await this.merge(object).catch((error: unknown) => messageOf(error));
    return [
      {
        problem: 'duplicate-owner',
        detail: `${detail}; ${obstacle ? `left alone: ${obstacle}` : 'merged'}`,
        fixed: !obstacle,
      },
    ];
  }

  /** Returns why it was left alone, if it was. Any write makes the garbage collector judge the object again, so one
   * without a living owner is not written to. */
  private merge({ kind, metadata: { namespace, name, uid } }: Owned): Promise<string | undefined> {
    const path = pathOf(kind, namespace, name);
    return retryOnConflict(this.kube.clock, async () => {
      const {
        ownerReferences: owners = [],
        resourceVersion,
        ...live
      } = (await this.kube.call('GET', path)).metadata;
      if (live.uid !== uid) return 'it was replaced meanwhile';
      const places = await Promise.all(owners.map((owner) => this.inventory.locate(owner, namespace)));
      const alive = owners.filter((_owner, index) => places[index]?.is === 'there');
      if (alive.length === 0) return 'no owner is known to exist, so a write could get it collected';
      // Mentions of one UID may disagree on its name or kind; the one that leads to the owner is kept.
      const ownerReferences = mergeOwners(
        owners.map((owner) => ({
          ...(alive.find((one) => one.uid === owner.uid) ?? owner),
          ...flagsOf(owner),
        })),
      );
      await this.kube.call(
        'PATCH',
        path,
        { metadata: { uid, resourceVersion, ownerReferences } },
        { contentType: 'application/merge-patch+json' },
      );
      return undefined;
    });
  }

  private async misplaced(object: Owned): Promise<Omit<Finding, keyof Identity>[]> {
    const { namespace, ownerReferences: owners = [] } = object.metadata;
    const findings: Omit<Finding, keyof Identity>[] = [];
    for (const owner of mergeOwners(owners)) {
      const mentions = await Promise.all(
        owners.filter(({ uid }) => uid === owner.uid).map((one) => this.inventory.locate(one, namespace)),
      );
      const place = mentions.find(({ is }) => is !== 'gone');
      if (place?.is === 'unknown') this.unreadOwners.add(owner.kind);
      if (place?.is === 'elsewhere')
        findings.push({
          problem: 'owner-in-other-namespace',
          detail: `${nameOf(owner)} is in ${place.namespace}, where the garbage collector does not look`,
        });
      if (!place)
        findings.push({
          problem: 'owner-gone',
          detail: `${nameOf(owner)} with UID ${owner.uid} does not exist`,
        });
    }
    return findings.length > 0 && (await this.isLeaving(object)) ? [] : findings;
  }

  /** The garbage collector may have begun to delete the object since it was listed. */
  private async isLeaving({ kind, metadata }: Owned): Promise<boolean> {
    try {
      const live = (await this.kube.call('GET', pathOf(kind, metadata.namespace, metadata.name))).metadata;
      return live.uid !== metadata.uid || live.deletionTimestamp !== undefined;
    } catch (error) {
      return hasStatus(error, 404);
    }
  }

  private unserved({ metadata }: Owned): Omit<Finding, keyof Identity>[] {
    return mergeOwners(metadata.ownerReferences ?? []).flatMap((owner) => {
      const kind = this.inventory.kindOf(owner);
      if (!kind || this.inventory.servesVersion(owner)) return [];
      const detail = `${nameOf(owner)} is named in ${owner.apiVersion}, which the garbage collector cannot follow; change it to ${kind.apiVersion}`;
      return [{ problem: 'owner-version-not-served' as const, detail }];
    });
  }

  private swaps({ kind: own, metadata }: Owned): Omit<Finding, keyof Identity>[] {
    const custom = (metadata.ownerReferences ?? []).filter(
      ({ apiVersion }) => /\./.test(groupOf(apiVersion)) && !/\.k8s\.io\//.test(apiVersion),
    );
    return [...new Set(custom.flatMap((owner) => this.inventory.kindOf(owner) ?? []))].flatMap((kind) => {
      // An object of its owner's kind would find its own name among the owner's siblings, and look swapped.
      if (kind === own) return [];
      const owners = [
        ...new Set(custom.filter((owner) => this.inventory.kindOf(owner) === kind).map(({ name }) => name)),
      ];
      const names = this.inventory.namesOf(kind, metadata.namespace);
      const siblings = { has: (name: string): boolean => owners.includes(name) || names.has(name) };
      const swap = suspectedSwap(metadata, kind.kind, owners, siblings);
      const detail = `suspicion only: ${swap?.evidence} points to ${kind.kind}/${swap?.sibling}, but ${kind.kind}/${owners.join(', ')} owns it`;
      return swap ? [{ problem: 'suspected-swap' as const, detail }] : [];
    });
  }
}

function nameOf({ kind, name }: OwnerReference): string {
  return `${kind}/${name}`;
}

function flagsOf({ controller, blockOwnerDeletion }: OwnerReference): Partial<OwnerReference> {
  return { controller, blockOwnerDeletion };
}
