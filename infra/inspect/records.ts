import { UserError } from '../../shared/errors.js';
import type { Connection } from '../../shared/kube/connect.js';
import { keyOf, type KubeObject } from '../../shared/kube/objects.js';
import { entryOf, OPERATOR_LABEL } from '../../shared/records/lease-store.js';
import type { Entry } from '../../shared/records/store.js';
import { findLeases } from './leases.js';

/** Reads every record that the user may list, so that they need not know the operator's name or namespace. */
export async function readEntries(
  { kube, namespace: own }: Connection,
  leaseNamespace: string | undefined,
  namespace: string | undefined,
): Promise<Map<string, Entry>> {
  const entries = new Map<string, Entry>();
  const started = (entry: Entry | undefined): number => entry?.record?.runs.at(-1)?.startedAt ?? 0;
  const take = (lease: KubeObject): void => {
    const entry = entryOf(lease);
    const key = entry.record && keyOf(entry.record.resource);
    if (key && started(entry) >= started(entries.get(key))) entries.set(key, entry);
  };
  const search = { label: OPERATOR_LABEL, namespace: leaseNamespace, nearby: [namespace ?? own, own] };
  if (await findLeases(kube, search, take)) return entries;
  throw new UserError(
    "You may not list Leases, which hold the run records. Pass --lease-namespace with the operator's namespace, or ask for that right there.",
  );
}
