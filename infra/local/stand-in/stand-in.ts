// A node that runs nothing, and reports that all went well unless its script says otherwise.
import { setMaxListeners } from 'node:events';
import { sleep } from '../../../shared/clock.js';
import { messageOf } from '../../../shared/errors.js';
import { hasStatus, type Kube } from '../../../shared/kube/client.js';
import { connect } from '../../../shared/kube/connect.js';
import { pathOf, type Collection } from '../../../shared/kube/discovery.js';
import { idOf, inform } from '../../../shared/kube/informer.js';
import { describe, identityOf, type KubeObject } from '../../../shared/kube/objects.js';
import { controllerManagerArgs, THRIFT } from '../components.js';
import { spawnTethered } from '../tether.js';
import { scripted } from './answers.js';
import { advanceClaim, CLAIMS } from './claims.js';
import { serveKubelet } from './kubelet.js';
import { registerNode } from './node.js';
import { advancePod, PODS, rejudgePod } from './pods.js';
import { NO_SCRIPT, type Script } from './script.js';

/** Those that are of no use without a node. They have a process of their own, so that they come and go with it. */
const CONTROLLERS = ['statefulset', 'daemonset', 'endpoint', 'endpointslice'];
const RETRY_MS = 1000;

export interface StandIn {
  /** Replaces its script. */
  tell(script: Script): Promise<void>;
  /** Its Node, and the status that it gave to Pods and claims, stay. */
  stop(): Promise<void>;
}

interface Options {
  /** The PATH on which kube-controller-manager is found. */
  path: string;
  script?: Script;
  /** Is told once of each exec with no answer, and of each step that fails. The step is tried again. */
  warn(message: string): void;
}

/**
 * Pods become Running and Ready, or Succeeded if they are a Job's, and go when they are deleted. Claims are bound.
 * Kubernetes' own controllers then make Deployments, StatefulSets and DaemonSets available, and Jobs complete.
 */
export async function startStandIn(
  cluster: { dir: string; kubeconfig: string },
  options: Options,
): Promise<StandIn> {
  const { kube, transport } = connect({ kubeconfig: cluster.kubeconfig, env: {} });
  let { script = NO_SCRIPT } = options;
  const kubelet = await serveKubelet(
    scripted(
      () => script,
      (message) => options.warn(message),
    ),
  );
  await registerNode(kube, kubelet.status);
  const controllers = await spawnTethered('kube-controller-manager', controllerManagerArgs(CONTROLLERS), {
    cwd: cluster.dir,
    env: { PATH: options.path, ...THRIFT },
    stdio: 'ignore',
  });
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  void controllers.exited.then(() => {
    if (!signal.aborted)
      options.warn(`The stand-in node's controllers have ended: ${CONTROLLERS.join(', ')}.`);
  });
  // The range is reserved for documentation, so a playbook that connects to a Pod reaches nobody.
  let pods = 0;
  const nextAddress = (): string => `192.0.2.${(pods++ % 254) + 1}`;
  const following = Promise.all([
    follow(kube, PODS, (pod) => advancePod(kube, pod, script, nextAddress), options, signal),
    follow(kube, CLAIMS, (claim) => advanceClaim(kube, claim), options, signal),
  ]);
  return {
    async tell(next) {
      const before = script;
      script = next;
      const all: KubeObject[] = [];
      await kube.list(pathOf(PODS), (pod) => all.push(pod));
      for (const pod of all)
        await rejudgePod(kube, pod, before, next).catch((error: unknown) => {
          if (!hasStatus(error, 404)) throw error;
        });
    },
    async stop() {
      ending.abort();
      kubelet.close();
      await Promise.all([controllers.kill(), following]);
      await transport.close();
    },
  };
}

/** Calls `advance` for each version of each object, until it works or a later version has come. */
function follow(
  kube: Kube,
  collection: Collection,
  advance: (object: KubeObject) => Promise<void>,
  options: Options,
  signal: AbortSignal,
): Promise<void> {
  const latest = new Map<string, KubeObject>();
  const persist = async (object: KubeObject): Promise<void> => {
    const id = idOf(object.metadata.namespace, object.metadata.name);
    latest.set(id, object);
    for (let tries = 1; latest.get(id) === object && !signal.aborted; tries++) {
      try {
        return await advance(object);
      } catch (error) {
        // The object has gone or changed, and the watch will say so.
        if (hasStatus(error, 404, 409) || signal.aborted) return;
        if (tries === 1)
          options.warn(`The stand-in node cannot serve ${describe(identityOf(object))}: ${messageOf(error)}`);
        await sleep(kube.clock, RETRY_MS, signal);
      }
    }
  };
  const listener = {
    changed: (object: KubeObject) => void persist(object),
    removed: (id: string) => void latest.delete(id),
  };
  return inform(kube, pathOf(collection), listener, signal);
}
