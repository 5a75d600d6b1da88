import type { Deployment, Manifest } from './deployment.js';
import { addressOf, kindFlag } from './functions.js';
import { labelsOf, metadataOf, ownName, selectorOf } from './names.js';
import { podSpec, PORT } from './pod.js';

/** A plain Deployment, since it must never scale to zero. With a Broker, a SinkBinding gives it K_SINK. */
export function source(deployment: Deployment): Manifest {
  const sinks = deployment.broker
    ? []
    : deployment.watches.map((watch) => `--sink-for=${kindFlag(watch)}=${addressOf(deployment, watch)}`);
  const probe = (path: string): object => ({ httpGet: { path, port: 'http' }, timeoutSeconds: 5 });
  const container = {
    // It runs no playbook, so the functions' figures do not suit it.
    resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '1Gi' } },
    ports: [{ name: 'http', containerPort: PORT }],
    startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 90 },
    livenessProbe: { ...probe('/healthz'), failureThreshold: 6 },
    readinessProbe: probe('/readyz'),
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: metadataOf(deployment, ownName(deployment, 'source'), 'source'),
    spec: {
      replicas: deployment.sourceReplicas,
      selector: { matchLabels: selectorOf(deployment, 'source') },
      template: {
        metadata: { labels: labelsOf(deployment, 'source') },
        spec: podSpec(deployment, {
          subcommand: 'source',
          args: ['--leader-elect=true', ...sinks],
          env: { PORT: String(PORT) },
          container,
        }),
      },
    },
  };
}
