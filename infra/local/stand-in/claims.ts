// What a provisioner and the volume controller would do for a claim, without storage.
import type { Kube } from '../../../shared/kube/client.js';
import { pathOf } from '../../../shared/kube/discovery.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import { ensure, MERGE, patchStatus } from './node.js';

interface Claim extends KubeObject {
  spec: {
    volumeName?: string;
    storageClassName?: string;
    volumeMode: string;
    accessModes: string[];
    resources: { requests: { storage: string } };
  };
  status: { phase: string; capacity?: { storage: string } };
}

export const CLAIMS = { apiVersion: 'v1', plural: 'persistentvolumeclaims' };
const VOLUMES = { apiVersion: 'v1', plural: 'persistentvolumes' };

/** Takes the claim one step further. One that names its volume is taken at its word. */
export async function advanceClaim(kube: Kube, object: KubeObject): Promise<void> {
  const { metadata, spec, status } = object as Claim;
  const { namespace, name, uid, resourceVersion } = metadata;
  const path = pathOf(CLAIMS, namespace, name);
  const volumeName = `pvc-${uid}`;
  const { accessModes, storageClassName, volumeMode } = spec;
  const capacity = { storage: spec.resources.requests.storage };
  if (metadata.deletionTimestamp) {
    await kube.call('DELETE', pathOf(VOLUMES, undefined, volumeName));
  } else if (!spec.volumeName) {
    const claimRef = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid };
    const csi = { driver: 'stand-in.soloist.dev', volumeHandle: uid };
    await ensure(kube, pathOf(VOLUMES), {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: volumeName },
      spec: { accessModes, storageClassName, volumeMode, capacity, claimRef, csi },
    });
    const volume = pathOf(VOLUMES, undefined, volumeName);
    await kube.call('PATCH', `${volume}/status`, { status: { phase: 'Bound' } }, MERGE);
    // The volume's protection would wait for a controller that does not run here.
    await kube.call('PATCH', volume, { metadata: { finalizers: null } }, MERGE);
    const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
    await kube.call(
      'PATCH',
      path,
      { metadata: { resourceVersion, annotations }, spec: { volumeName } },
      MERGE,
    );
  } else if (status.phase !== 'Bound' || status.capacity?.storage !== capacity.storage) {
    await patchStatus(kube, path, object, { phase: 'Bound', accessModes, capacity });
  }
}
