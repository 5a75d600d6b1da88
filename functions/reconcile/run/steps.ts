import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { annotationMistake } from '../../../shared/contract/annotations.js';
import { describeCause } from '../../../shared/due/cause.js';
import type { Cause } from '../../../shared/due/due.js';
import type { Answer, ReconcileEvent } from '../../../shared/contract/event.js';
import { differingParts } from '../../../shared/due/fingerprint.js';
import { messageOf } from '../../../shared/errors.js';
import { hasStatus, Kube } from '../../../shared/kube/client.js';
import { identityOf, type KubeObject } from '../../../shared/kube/objects.js';
import type { RunOutcome } from '../ansible/process/invocation.js';
import { conclude, isGone, setConditions, type Running } from './conclude.js';
import { eventKey, type Decision } from '../decide.js';
import { execute } from './supervise.js';
import { fenced, HeldLock } from './lock.js';
import { interrupted, started } from './next-record.js';
import { KubernetesEvents } from '../resource/kubernetes-events.js';
import { emptyResult, failedResult, ownerOf } from './through-proxy.js';
import { conditionsOf, ResourceWriter } from '../resource/writer.js';
import type { Instance } from './instance.js';
import type { Survey } from '../survey.js';
import { Ledger } from '../children/ledger.js';

const CUT_SHORT_TWICE =
  'The run was cut short by a shutdown twice. It outlasts its instance: on Knative, set `execution: job` under ' +
  '`soloist:` in its watch; otherwise raise --graceful-shutdown-timeout and terminationGracePeriodSeconds.';

export interface Order {
  event: ReconcileEvent;
  survey: Survey;
  decision: Extract<Decision, { action: 'reconcile' | 'finalize' }>;
  shutdown: AbortSignal;
}

/** Takes the lock, and runs. Nothing, when another instance was first. An error leaves the record unfinished. */
export async function run(instance: Instance, order: Order): Promise<Answer | undefined> {
  const { survey, decision, shutdown } = order;
  const { watch } = survey.subject;
  const changed = changedObject(survey, decision.cause);
  const cause = causeText(order, changed);
  const startedAt = Date.now();
  const running = await begin(instance, order, cause, startedAt);
  if (!running) return undefined;
  const { lock, log, ledger } = running;

  log.info({ cause }, 'run started');
  const finished = (outcome: string, details: object): void => {
    const durationMs = Date.now() - startedAt;
    log[outcome === 'succeeded' ? 'info' : 'error'](
      { cause, outcome, durationMs, ...details },
      'run finished',
    );
    instance.metrics.runFinished(watch, {
      outcome,
      cause: decision.cause?.type ?? 'event',
      seconds: durationMs / 1000,
    });
  };
  try {
    let result = (await prepare(running)) ?? (await execute(instance, running, shutdown));
    lock.check();
    if (result.failure && shutdown.aborted) {
      if (!lock.record.interruptions) {
        await lock.release(interrupted(lock.record, Date.now(), ledger.children(false)));
        finished('interrupted', {});
        return {
          status: 503,
          message: 'The instance shut down during the run. The resource will be run again.',
        };
      }
      result = { ...result, failure: { message: CUT_SHORT_TWICE } };
    }
    await conclude(running, result, { owner: ownerOf(survey), cause: decision.cause, changed, startedAt });
    const outcome = result.failure ? 'failed' : 'succeeded';
    finished(outcome, { error: result.failure?.message, tasks: result.paths, phases: result.phases });
    return { status: 204, outcome };
  } catch (error) {
    finished('interrupted', { error: messageOf(error) });
    await lock.release(lock.record).catch(() => undefined);
    throw error;
  } finally {
    lock.stop();
    await running.events.flush();
    if (isGone(running.writer.latest)) await instance.runLogs.remove(identityOf(survey.resource));
  }
}

async function begin(
  instance: Instance,
  { event, survey, decision }: Order,
  cause: string,
  startedAt: number,
): Promise<Running | undefined> {
  const { subject, resource, entry, live, kind } = survey;
  const id = randomBytes(8).toString('hex');
  const identity = identityOf(resource);
  const isChange = ['new', 'changed', 'deletion', 'run-now', 'revision'].includes(decision.cause?.type ?? '');
  const record = started(entry?.record, {
    resource: identity,
    view: live.resource,
    revision: subject.revision,
    run: { id, startedAt, cause },
    isChange,
  });
  // The entry was read before the resource and its children, so this swap also proves that no run came in between.
  const lock = await HeldLock.take(instance.store, entry, record, `${hostname()}/${id}`);
  if (!lock) return undefined;
  const log = instance.log.child({
    run: id,
    kind: identity.kind,
    namespace: identity.namespace,
    name: identity.name,
  });
  return {
    id,
    survey,
    finalizing: decision.action === 'finalize',
    eventKey: eventKey(event),
    lock,
    log,
    writer: new ResourceWriter(new Kube(fenced(instance.connection.transport, lock).send), kind, resource),
    ledger: new Ledger(ownerOf(survey), survey.judged, survey.inputKinds, survey),
    events: new KubernetesEvents(instance, resource, log),
  };
}

/** Adds the finalizer and marks the resource running. A result, where the playbook must not start. */
async function prepare(running: Running): Promise<RunOutcome | undefined> {
  const { survey, writer, finalizing } = running;
  const { resource, subject, kind } = survey;
  const { finalizer } = subject.watch;
  try {
    if (finalizer && !finalizing) await writer.addFinalizer(finalizer.name);
  } catch (error) {
    if (!hasStatus(error, 400, 403, 422)) throw error;
    return failedResult(
      `The finalizer cannot be added: ${error.message}. The operator needs the right to update ${kind.plural}.`,
    );
  }
  await setConditions(running, { phase: 'running', sameGeneration: isSameGeneration(survey) });
  // It went, or began to before it had our finalizer: nothing would clear away what the playbook made now.
  const { deletionTimestamp, finalizers = [] } = writer.latest?.metadata ?? {};
  if (!writer.latest || (deletionTimestamp && finalizer && !finalizers.includes(finalizer.name)))
    return emptyResult();
  const mistake = finalizing ? undefined : annotationMistake(resource);
  return mistake === undefined ? undefined : failedResult(mistake);
}

function isSameGeneration({ resource, entry, live }: Survey): boolean {
  const observed = conditionsOf(resource).find(
    (condition) => condition?.type === 'Successful',
  )?.observedGeneration;
  if (observed !== undefined) return observed === resource.metadata.generation;
  // The CRD prunes it.
  const record = entry?.record;
  return record?.uid === live.resource.uid && differingParts(record.parts, live.resource.parts).length === 0;
}

function changedObject({ resource, children }: Survey, cause: Cause | undefined): KubeObject | undefined {
  const live = cause?.type === 'child' ? children.find(({ child }) => child === cause.child)?.live : resource;
  return typeof live === 'object' ? live : undefined;
}

function causeText({ event, decision }: Order, changed: KubeObject | undefined): string {
  if (decision.cause) return describeCause(decision.cause, changed);
  const reason = event.data.reason?.replace(/\p{C}/gu, ' ').slice(0, 100);
  return reason ? `event: ${reason}` : 'event';
}
