import { hasStatus, withQuery, type Kube } from '../../shared/kube/client.js';
import { pathOf } from '../../shared/kube/discovery.js';
import type { KubeObject } from '../../shared/kube/objects.js';
import { LEASES } from '../../shared/records/lease-store.js';

export interface Search {
  label: string;
  /** Look only here. */
  namespace?: string;
  /** Where to look if the user may not list Leases everywhere. */
  nearby: string[];
}

/** Finds an operator's Leases for a user who need not know its name or namespace. False, if they may list none. */
export async function findLeases(
  kube: Kube,
  { label, namespace, nearby }: Search,
  take: (lease: KubeObject) => void,
): Promise<boolean> {
  const read = async (scope: string | undefined): Promise<boolean> => {
    try {
      await kube.list(withQuery(pathOf(LEASES, scope), { labelSelector: label }), take);
      return true;
    } catch (error) {
      if (hasStatus(error, 403)) return false;
      throw error;
    }
  };
  if (await read(namespace)) return true;
  return !namespace && (await Promise.all([...new Set(nearby)].map(read))).includes(true);
}
