import { groupOf, type KubeObject } from '../../../shared/kube/objects.js';
import type { Address } from '../proxy/address.js';

/** One object that the plan has touched. Without `before` it is created; without `after`, deleted. */
export interface Planned {
  address: Address;
  before?: KubeObject;
  after?: KubeObject;
  /** `before` is taken as given, whatever the API server has. */
  assumed?: boolean;
  /** It is deleted because the playbook no longer makes it. */
  pruned?: boolean;
}

/** The cluster as it would be: what differs from the real one, in the order in which it was first touched. */
export class Overlay {
  private readonly touched = new Map<string, Planned>();

  get(address: Address): Planned | undefined {
    return this.touched.get(keyOf(address));
  }

  set(address: Address, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const known = this.get(address);
    this.touched.set(keyOf(address), {
      ...known,
      address: { ...address, subresource: undefined },
      before: known ? known.before : before,
      after,
    });
  }

  assume(address: Address, object: KubeObject): void {
    this.touched.set(keyOf(address), { address, before: object, after: object, assumed: true });
  }

  prune(address: Address, object: KubeObject): void {
    this.touched.set(keyOf(address), { address, before: object, pruned: true });
  }

  all(): Planned[] {
    return [...this.touched.values()];
  }

  /** The touched objects of the kind and namespace that a list at `address` asks for. */
  within({ apiVersion, plural, namespace }: Address): Planned[] {
    return this.all().filter(
      ({ address }) =>
        groupOf(address.apiVersion) === groupOf(apiVersion) &&
        address.plural === plural &&
        (!namespace || address.namespace === namespace),
    );
  }

  created(): KubeObject[] {
    return this.all().flatMap(({ before, after }) => (!before && after ? [after] : []));
  }
}

function keyOf({ apiVersion, plural, namespace, name }: Address): string {
  return `${groupOf(apiVersion)}/${plural}/${namespace ?? ''}/${name}`;
}
