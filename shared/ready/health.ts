// Whether one object is current, by the rules of kstatus (kubernetes-sigs/cli-utils), which Flux and Helm judge by too.
import { conditionsIn } from '../due/bookkeeping.js';
import { groupOf, isMap, type KubeObject } from '../kube/objects.js';

type Fields = Record<string, unknown>;
type Rule = (object: { spec: Fields; status: Fields }) => string | undefined;

/** The `progressDeadlineSeconds` at which a Deployment's controller writes no `Progressing` condition. */
const NO_DEADLINE = 2 ** 31 - 1;

const RULES = new Map<string, Rule>([
  ['apps/Deployment', deployment],
  ['apps/StatefulSet', statefulSet],
  ['apps/DaemonSet', daemonSet],
  ['apps/ReplicaSet', replicaSet],
  ['batch/Job', job],
  ['/Pod', pod],
  ['/PersistentVolumeClaim', ({ status }) => (status.phase === 'Bound' ? undefined : 'is not bound')],
  [
    '/Service',
    ({ spec }) => (spec.type === 'LoadBalancer' && !spec.clusterIP ? 'has no address' : undefined),
  ],
  ['apiextensions.k8s.io/CustomResourceDefinition', ({ status }) => lacks(status, 'Established')],
]);

/** Why it is not current, in words that follow its name. They hold counts and reasons, never a message, which may quote a secret. */
export function whyNotCurrent(object: KubeObject): string | undefined {
  const { generation, deletionTimestamp } = object.metadata;
  const status = mapOf(object.status);
  if (deletionTimestamp) return 'is being deleted';
  if (generation !== undefined && (numberOf(status.observedGeneration) ?? generation) !== generation)
    return 'has a change that its controller has not seen';
  const stalled = holding(status, 'Stalled');
  if (stalled) return `is stalled${reasonOf(stalled)}`;
  const reconciling = holding(status, 'Reconciling');
  if (reconciling) return `is being reconciled${reasonOf(reconciling)}`;
  const rule = RULES.get(`${groupOf(object.apiVersion)}/${object.kind}`) ?? anyKind;
  return rule({ spec: mapOf(object.spec), status });
}

function anyKind({ status }: Parameters<Rule>[0]): string | undefined {
  return named(status, 'Ready') && lacks(status, 'Ready');
}

function deployment({ spec, status }: Parameters<Rule>[0]): string | undefined {
  const progressing = named(status, 'Progressing');
  if (progressing?.reason === 'ProgressDeadlineExceeded') return 'has passed its progress deadline';
  const wanted = numberOf(spec.replicas) ?? 1;
  const hasDeadline = (spec.progressDeadlineSeconds ?? NO_DEADLINE) !== NO_DEADLINE;
  const hasProgressed = progressing?.status === 'True' && progressing.reason === 'NewReplicaSetAvailable';
  return (
    tooFew(status, wanted, { replicas: 'created', updatedReplicas: 'updated' }) ??
    tooMany(status, wanted) ??
    tooFew(status, wanted, { availableReplicas: 'available', readyReplicas: 'ready' }) ??
    (hasDeadline && !hasProgressed ? 'is still rolling out' : lacks(status, 'Available'))
  );
}

function statefulSet({ spec, status }: Parameters<Rule>[0]): string | undefined {
  const strategy = mapOf(spec.updateStrategy);
  if (strategy.type === 'OnDelete') return undefined;
  const wanted = numberOf(spec.replicas) ?? 1;
  const partition = numberOf(mapOf(strategy.rollingUpdate).partition);
  const scaling =
    tooFew(status, wanted, { replicas: 'created', readyReplicas: 'ready' }) ?? tooMany(status, wanted);
  if (partition !== undefined)
    return scaling ?? tooFew(status, wanted - partition, { updatedReplicas: 'updated' });
  return (
    scaling ??
    tooFew(status, wanted, { currentReplicas: 'current' }) ??
    (status.currentRevision === status.updateRevision ? undefined : 'is still rolling out')
  );
}

function daemonSet({ status }: Parameters<Rule>[0]): string | undefined {
  const wanted = numberOf(status.desiredNumberScheduled);
  if (wanted === undefined || status.observedGeneration === undefined)
    return 'has not been seen by its controller';
  return tooFew(status, wanted, {
    currentNumberScheduled: 'scheduled',
    updatedNumberScheduled: 'updated',
    numberAvailable: 'available',
    numberReady: 'ready',
  });
}

function replicaSet({ spec, status }: Parameters<Rule>[0]): string | undefined {
  if (holding(status, 'ReplicaFailure')) return 'cannot create its Pods';
  const wanted = numberOf(spec.replicas) ?? 1;
  const counts = { fullyLabeledReplicas: 'created', availableReplicas: 'available', readyReplicas: 'ready' };
  return tooFew(status, wanted, counts) ?? tooMany(status, wanted);
}

/** One that is running counts as current. */
function job({ status }: Parameters<Rule>[0]): string | undefined {
  const failed = holding(status, 'Failed');
  if (failed) return `has failed${reasonOf(failed)}`;
  const hasBegun = status.startTime ?? holding(status, 'Complete') ?? holding(status, 'Suspended');
  return hasBegun ? undefined : 'has not started';
}

/** One that has ended counts as current, even if it failed. */
function pod({ status }: Parameters<Rule>[0]): string | undefined {
  if (status.phase === 'Succeeded' || status.phase === 'Failed') return undefined;
  if (status.phase === 'Running' && holding(status, 'Ready')) return undefined;
  const containers = [status.initContainerStatuses, status.containerStatuses].flat();
  const waiting = containers.map((one) => mapOf(mapOf(one).state).waiting).find(isMap);
  const why = reasonOf(waiting ?? named(status, 'PodScheduled'));
  return `${status.phase === 'Running' ? 'is not Ready' : 'is pending'}${why}`;
}

/** `counts` has a word for each field of the status that must reach `wanted`. */
function tooFew(status: Fields, wanted: number, counts: Record<string, string>): string | undefined {
  for (const [field, word] of Object.entries(counts)) {
    const count = numberOf(status[field]) ?? 0;
    if (count < wanted) return `has ${count} of ${wanted} Pods ${word}`;
  }
  return undefined;
}

function tooMany(status: Fields, wanted: number): string | undefined {
  const count = numberOf(status.replicas) ?? 0;
  return count > wanted ? `has ${count} Pods, and wants ${wanted}` : undefined;
}

function lacks(status: Fields, type: string): string | undefined {
  return holding(status, type) ? undefined : `is not ${type}${reasonOf(named(status, type))}`;
}

function named(status: Fields, wanted: string): Fields | undefined {
  return conditionsIn(status).find(({ type }) => type === wanted);
}

function holding(status: Fields, type: string): Fields | undefined {
  const condition = named(status, type);
  return condition?.status === 'True' ? condition : undefined;
}

function reasonOf({ reason }: Fields = {}): string {
  return typeof reason === 'string' && /^[A-Za-z]{1,60}$/.test(reason) ? ` (${reason})` : '';
}

function mapOf(value: unknown): Fields {
  return isMap(value) ? value : {};
}

function numberOf(value: unknown): number | undefined {
  return typeof value === 'number' ? value : undefined;
}
