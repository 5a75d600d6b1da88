import type { OwnerReference } from './objects.js';

/** Each UID once, in the order of first mention. `controller` and `blockOwnerDeletion` hold if any mention has them. */
export function mergeOwners(references: OwnerReference[]): OwnerReference[] {
  const merged = new Map<unknown, OwnerReference>();
  for (const reference of references) {
    // One without a UID is the API server's to refuse.
    const key = reference.uid || reference;
    merged.set(key, {
      ...(merged.get(key) ?? reference),
      ...(reference.controller && { controller: true }),
      ...(reference.blockOwnerDeletion && { blockOwnerDeletion: true }),
    });
  }
  return [...merged.values()];
}
