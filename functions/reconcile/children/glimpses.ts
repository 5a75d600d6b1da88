import { groupOf } from '../../../shared/kube/objects.js';
import type { Address } from '../proxy/address.js';

/** All that a run may have seen. An address without a name stands for its whole collection. */
export class Glimpses {
  private readonly seen = new Set<string>();

  add(address: Address): void {
    this.seen.add(keyOf(address));
  }

  covers({ apiVersion, plural, namespace, name }: Address): boolean {
    const kind = { apiVersion, plural };
    return [kind, { ...kind, namespace }, { ...kind, namespace, name }].some((one) =>
      this.seen.has(keyOf(one)),
    );
  }
}

function keyOf({ apiVersion, plural, namespace, name }: Address): string {
  return `${groupOf(apiVersion)}/${plural}/${namespace ?? ''}/${name ?? ''}`;
}
