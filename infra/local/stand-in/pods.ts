// What a scheduler and a kubelet would do to a Pod, without a container.
import type { Kube } from '../../../shared/kube/client.js';
import { pathOf } from '../../../shared/kube/discovery.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import { NODE, patchStatus } from './node.js';

interface Container {
  name: string;
  image: string;
  restartPolicy?: string;
}

interface Pod extends KubeObject {
  spec: {
    nodeName?: string;
    schedulingGates?: unknown[];
    containers: Container[];
    initContainers?: Container[];
  };
  status: { phase: string; podIP?: string };
}

export const PODS = { apiVersion: 'v1', plural: 'pods' };

/** Takes the Pod one step further. The change comes back by the watch, and brings the next step. */
export async function advancePod(kube: Kube, object: KubeObject, nextAddress: () => string): Promise<void> {
  const pod = object as Pod;
  const { namespace, name, uid, deletionTimestamp } = pod.metadata;
  const path = pathOf(PODS, namespace, name);
  if (deletionTimestamp) {
    await kube.call('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid } });
  } else if (!pod.spec.nodeName) {
    if (pod.spec.schedulingGates?.length) return;
    const binding = { apiVersion: 'v1', kind: 'Binding', metadata: { name, uid }, target: { name: NODE } };
    await kube.call('POST', `${path}/binding`, binding);
  } else if (pod.status.phase === 'Pending') {
    await patchStatus(
      kube,
      path,
      pod,
      statusOf(pod, nextAddress(), new Date(kube.clock.now()).toISOString()),
    );
  }
}

function statusOf({ metadata, spec }: Pod, podIP: string, now: string): object {
  const runs = !metadata.ownerReferences?.some(
    ({ kind, apiVersion }) => kind === 'Job' && apiVersion === 'batch/v1',
  );
  const container = ({ name, image }: Container, running: boolean, ready = running): object => ({
    name,
    image,
    imageID: '',
    restartCount: 0,
    ready,
    started: running,
    state: running
      ? { running: { startedAt: now } }
      : { terminated: { exitCode: 0, reason: 'Completed', startedAt: now, finishedAt: now } },
  });
  const conditions = { PodScheduled: true, Initialized: true, ContainersReady: runs, Ready: runs };
  return {
    phase: runs ? 'Running' : 'Succeeded',
    startTime: now,
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: Object.entries(conditions).map(([type, holds]) => ({
      type,
      status: holds ? 'True' : 'False',
      reason: holds ? undefined : 'PodCompleted',
      lastTransitionTime: now,
    })),
    initContainerStatuses: spec.initContainers?.map((one) =>
      container(one, runs && one.restartPolicy === 'Always', true),
    ),
    containerStatuses: spec.containers.map((one) => container(one, runs)),
  };
}
