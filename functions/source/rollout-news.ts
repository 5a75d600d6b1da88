// Tells what has happened to a rollout: in the log, and a halt in an Event too.
import { apiVersionOf } from '../../shared/kube/kinds.js';
import { describe } from '../../shared/kube/objects.js';
import { Once } from '../../shared/once.js';
import type { Operator } from '../../shared/operator/operator.js';
import { KubernetesEvents } from '../../shared/resource/kubernetes-events.js';
import { listOf, type Attempt, type RolloutState } from '../../shared/rollout/state.js';
import type { Watch } from '../../shared/watches/watch.js';

export function announce(
  operator: Operator,
  watch: Watch,
  before: RolloutState | undefined,
  { attempt, completed }: RolloutState,
): void {
  const log = operator.log.child({ kind: watch.kind, revision: attempt?.revision ?? completed });
  if (!attempt) {
    if (before?.completed !== completed) log.info('rollout complete');
    else if (before.attempt) log.info('rollout undone: going back to the completed revision');
    return;
  }
  const last = before?.attempt?.revision === attempt.revision ? before.attempt : undefined;
  const { step, steps, admitted, total, halted } = attempt;
  if (halted !== last?.halted) {
    if (halted) tellOfHalt({ ...operator, log }, watch, attempt);
    else log.info('rollout goes on: the resources that failed have recovered');
  }
  if (step !== last?.step) log.info({ step, steps, admitted, total }, 'rollout step');
}

function tellOfHalt({ connection, log, clock }: Operator, watch: Watch, attempt: Attempt): void {
  const [first] = attempt.failures;
  if (!first) return;
  const { namespace, name, uid, why } = first;
  const message =
    `The rollout of revision ${attempt.revision} has halted at step ${attempt.step} of ${attempt.steps}, with ` +
    `${listOf(attempt.failed).length} failed. ${describe({ apiVersion: '', kind: watch.kind, namespace, name })}: ${why}. ` +
    `Deploy a fix or the last good image, or run \`soloist rollout resume\`.`;
  log.error({ reason: 'RolloutHalted' }, message);
  const resource = {
    apiVersion: apiVersionOf(watch),
    kind: watch.kind,
    metadata: { namespace, name, uid, resourceVersion: '' },
  };
  new KubernetesEvents({ kube: connection.kube, once: new Once(), log }, resource).post(
    'Warning',
    'RolloutHalted',
    message,
    `${clock.now()}`,
  );
}
