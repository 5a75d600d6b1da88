import { hasStatus, retryOnConflict, type Kube } from '../kube/client.js';
import { pathOf, type ApiKind } from '../kube/discovery.js';
import { isMap, type KubeObject } from '../kube/objects.js';
import { readWatched } from '../kube/read.js';
import { nextConditions, type Condition, type Phase } from './conditions.js';

/**
 * Our writes to the resource. Each is a PUT of what was last read, so it tests UID and resourceVersion, and needs
 * only the `update` right that the Ansible Operator needed.
 */
export class ResourceWriter {
  /** Absent once the resource is gone, or a namesake has taken its place. */
  latest: KubeObject | undefined;
  private readonly path: string;

  constructor(
    readonly kube: Kube,
    private readonly kind: ApiKind,
    resource: KubeObject,
  ) {
    this.latest = resource;
    this.path = pathOf(kind, resource.metadata.namespace, resource.metadata.name);
  }

  async refresh(): Promise<void> {
    if (!this.latest) return;
    const { metadata } = this.latest;
    const found = await readWatched(this.kube, this.kind, metadata);
    this.latest = found?.metadata.uid === metadata.uid ? found : undefined;
  }

  /** `generationOf` picks the generation that the conditions speak of. */
  setConditions(phase: Phase, generationOf: (resource: KubeObject) => number | undefined): Promise<void> {
    const { hasStatus: isSubresource } = this.kind;
    return this.put(isSubresource ? `${this.path}/status` : this.path, (resource) => {
      // A ConfigMap, say, has nowhere to keep them.
      if (!isSubresource && resource.metadata.generation === undefined) return undefined;
      const status = isMap(resource.status) ? resource.status : {};
      // Without the subresource this very write raises the generation.
      const generation = isSubresource ? generationOf(resource) : undefined;
      return {
        ...resource,
        status: {
          ...status,
          // kstatus looks for the generation here, and not in the condition.
          ...(phase.ready &&
            isSubresource && { observedGeneration: phase.ready === 'off' ? undefined : generation }),
          conditions: nextConditions(
            conditionsOf(resource),
            phase,
            generation,
            new Date(this.kube.clock.now()),
          ),
        },
      };
    });
  }

  /** `change` is asked again after a conflict, and returns nothing if there is nothing to write. */
  update(change: (resource: KubeObject) => KubeObject | undefined): Promise<void> {
    return this.put(this.path, change);
  }

  private put(path: string, change: (resource: KubeObject) => KubeObject | undefined): Promise<void> {
    return retryOnConflict(this.kube.clock, async () => {
      const changed = this.latest && change(this.latest);
      if (!changed) return;
      try {
        this.latest = await this.kube.call('PUT', path, changed);
      } catch (error) {
        if (hasStatus(error, 404, 409)) await this.refresh();
        if (this.latest) throw error;
      }
    });
  }
}

export function conditionsOf({ status }: KubeObject): Condition[] {
  return isMap(status) && Array.isArray(status.conditions) ? (status.conditions as Condition[]) : [];
}
