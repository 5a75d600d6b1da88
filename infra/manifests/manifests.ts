import type { Deployment, Manifest } from './deployment.js';
import { broker, sinkBinding, trigger } from './eventing.js';
import { functionFor } from './functions.js';
import { networkPolicy } from './network-policy.js';
import { plainDeployment } from './plain.js';
import { rbac } from './rbac.js';
import { source } from './source.js';

/** In the order in which to apply them: rights before the pods that need them, and the source last. */
export function manifestsOf(deployment: Deployment): Manifest[] {
  if (!deployment.knative) return [...rbac(deployment), plainDeployment(deployment)];
  const routed = deployment.broker;
  const sender = source(deployment);
  return [
    ...rbac(deployment),
    networkPolicy(deployment),
    ...(routed ? [broker(deployment)] : []),
    ...deployment.watches.flatMap((watch) => {
      const receiver = functionFor(deployment, watch);
      return routed ? [receiver, trigger(deployment, watch, receiver)] : [receiver];
    }),
    ...(routed ? [sinkBinding(deployment, sender)] : []),
    sender,
  ];
}
