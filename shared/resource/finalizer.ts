// Our finalizer on a resource, as pure functions. Those that edit return nothing where there is nothing to write.
import type { KubeObject } from '../kube/objects.js';

/** Kubernetes accepts no new finalizer once a deletion has begun. */
export function withFinalizer({ metadata, ...resource }: KubeObject, name: string): KubeObject | undefined {
  const { finalizers = [], deletionTimestamp } = metadata;
  if (finalizers.includes(name) || deletionTimestamp) return undefined;
  return { ...resource, metadata: { ...metadata, finalizers: [...finalizers, name] } };
}

export function withoutFinalizer(
  { metadata, ...resource }: KubeObject,
  name: string,
): KubeObject | undefined {
  const { finalizers = [] } = metadata;
  if (!finalizers.includes(name)) return undefined;
  return { ...resource, metadata: { ...metadata, finalizers: finalizers.filter((other) => other !== name) } };
}

/** Its deletion began before it had our finalizer, so nothing would clear away what a run made now. */
export function isPastCleanUp({ metadata }: KubeObject, name: string): boolean {
  return metadata.deletionTimestamp !== undefined && !metadata.finalizers?.includes(name);
}

/** When the last finalizer is removed, the API server answers with the object that it has just deleted. */
export function isGone(resource: KubeObject | undefined): boolean {
  return (
    !resource || (resource.metadata.deletionTimestamp !== undefined && !resource.metadata.finalizers?.length)
  );
}
