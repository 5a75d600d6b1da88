// The rules that Knative's webhooks add to the CRDs' schemas when every feature flag has its default. They were read
// from pkg/apis of knative/serving and knative/eventing.
import type { Obj } from './api.js';

const words = (text: string) => text.split(' ');
const REVISION_FIELDS = words(
  'containerConcurrency timeoutSeconds responseStartTimeoutSeconds idleTimeoutSeconds serviceAccountName containers volumes imagePullSecrets enableServiceLinks automountServiceAccountToken',
);
const CONTAINER_FIELDS = words(
  'name image imagePullPolicy command args workingDir env envFrom ports resources securityContext volumeMounts livenessProbe readinessProbe startupProbe terminationMessagePath terminationMessagePolicy',
);
const SECURITY_FIELDS = words(
  'capabilities readOnlyRootFilesystem runAsUser runAsGroup runAsNonRoot allowPrivilegeEscalation seccompProfile privileged',
);
const RESERVED_VARIABLES = words('PORT K_SERVICE K_CONFIGURATION K_REVISION');
const RESERVED_PORTS = [8008, 8012, 8013, 8022, 9090, 9091];

type Rules = Record<string, unknown>;

/** The names of the rules that the object breaks. */
export function webhookRefusals(object: Obj): string[] {
  const rules = { Service: serviceRules, Broker: brokerRules, Trigger: triggerRules }[object.kind]?.(object);
  return Object.entries(rules ?? {}).flatMap(([rule, holds]) => (holds ? [] : rule));
}

function only(value: object | undefined, fields: string[]): boolean {
  return Object.keys(value ?? {}).every((field) => fields.includes(field));
}

function serviceRules({ metadata, spec: { template } }: Obj): Rules {
  const { spec } = template;
  const scale = (bound: string) => template.metadata.annotations[`autoscaling.knative.dev/${bound}-scale`];
  const burst = Number(template.metadata.annotations['autoscaling.knative.dev/target-burst-capacity'] ?? 0);
  const mounts: any[] = spec.containers.flatMap((container: any) => container.volumeMounts ?? []);
  const volumes: any[] = spec.volumes ?? [];
  return {
    name: /^[a-z](?:[a-z\d-]{0,61}[a-z\d])?$/.test(metadata.name),
    'scale belongs on the template': !JSON.stringify(metadata).includes('autoscaling.knative.dev'),
    'pod fields': only(spec, REVISION_FIELDS),
    automount: spec.automountServiceAccountToken !== true,
    timeout: spec.timeoutSeconds >= 0 && spec.timeoutSeconds <= 600,
    concurrency: spec.containerConcurrency >= 0 && spec.containerConcurrency <= 1000,
    scale:
      /^\d+ \d+$/.test(`${scale('min')} ${scale('max')}`) && Number(scale('min')) <= Number(scale('max')),
    burst: burst >= 0 || burst === -1,
    'volume types': volumes.every((volume) =>
      only(volume, words('name emptyDir secret configMap projected')),
    ),
    'volumes are mounted': volumes.every(({ name }) => mounts.some((mount) => mount.name === name)),
    'mount paths': mounts.every(({ mountPath }) => /^\/(?!$|dev$|dev\/log$)/.test(mountPath)),
    'one container': spec.containers.length === 1,
    ...containerRules(spec.containers[0]),
  };
}

function containerRules(container: any): Rules {
  const { env = [], ports = [], securityContext = {}, readinessProbe: probe = {} } = container;
  return {
    'container name': container.name !== 'queue-proxy',
    'container fields': only(container, CONTAINER_FIELDS),
    'security fields': only(securityContext, SECURITY_FIELDS) && only(securityContext.capabilities, ['drop']),
    'reserved variables': env.every(({ name }: any) => !RESERVED_VARIABLES.includes(name)),
    fieldRef: env.every(({ valueFrom }: any) => only(valueFrom, ['configMapKeyRef', 'secretKeyRef'])),
    ports:
      ports.length <= 1 &&
      ports.every(
        ({ name = '', containerPort }: any) =>
          ['', 'h2c', 'http1'].includes(name) && !RESERVED_PORTS.includes(containerPort),
      ),
    probe: probe.periodSeconds || !(probe.failureThreshold || probe.timeoutSeconds),
  };
}

function brokerRules({ spec: { delivery } }: Obj): Rules {
  return {
    'delivery fields': only(delivery, words('retry backoffPolicy backoffDelay deadLetterSink format')),
    policy: ['linear', 'exponential'].includes(delivery.backoffPolicy),
    delay: /^PT\d+(?:\.\d+)?[HMS]$/.test(delivery.backoffDelay),
  };
}

function triggerRules({ spec }: Obj): Rules {
  const { apiVersion, kind, name } = spec.subscriber.ref;
  return {
    broker: spec.broker && !spec.brokerRef,
    attributes: Object.keys(spec.filter.attributes).every((attribute) => /^[a-z][a-z\d]*$/.test(attribute)),
    subscriber: apiVersion && kind && name,
  };
}
