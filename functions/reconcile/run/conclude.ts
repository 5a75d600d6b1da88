import type { Logger } from 'pino';
import { FIGHT_ROUNDS } from '../../../shared/due/due.js';
import { differingParts } from '../../../shared/due/fingerprint.js';
import type { RunRecord } from '../../../shared/records/record.js';
import { resourceParts } from '../../../shared/due/resource-view.js';
import { hasStatus } from '../../../shared/kube/client.js';
import { describe, keyOf, type KubeObject } from '../../../shared/kube/objects.js';
import { parseDuration } from '../../../shared/watches/duration.js';
import type { RunOutcome } from '../ansible/process/invocation.js';
import type { Phase } from '../resource/conditions.js';
import { nextFight, type Round } from '../children/fights.js';
import type { HeldLock } from './lock.js';
import { concluded } from './next-record.js';
import type { KubernetesEvents } from '../resource/kubernetes-events.js';
import type { ResourceWriter } from '../resource/writer.js';
import type { Survey } from '../survey.js';
import type { Ledger } from '../children/ledger.js';

/** A run, from the moment that it holds its lock. */
export interface Running {
  id: string;
  survey: Survey;
  finalizing: boolean;
  eventKey: string;
  lock: HeldLock;
  writer: ResourceWriter;
  ledger: Ledger;
  events: KubernetesEvents;
  log: Logger;
}

/** The one exit of every run that reached an outcome: conditions, finalizer, record, lock. */
export async function conclude(
  run: Running,
  result: RunOutcome,
  round: Omit<Round, 'repaired'>,
): Promise<void> {
  const { survey, lock, writer, ledger } = run;
  const { watch } = survey.subject;
  await writer.refresh();
  await setConditions(run, { phase: 'concluded', stats: result.stats, failure: result.failure?.message });
  if (run.finalizing && !result.failure && watch.finalizer)
    await writer.removeFinalizer(watch.finalizer.name);
  if (isGone(writer.latest)) return lock.removeRecord();

  const children = ledger.children(!result.failure);
  const repaired = round.cause?.type === 'child' && ledger.hasChanged(round.cause.child);
  const record = concluded(lock.record, {
    now: Date.now(),
    eventKey: run.eventKey,
    parts: ledger.parts,
    children,
    failure: result.failure,
    requeueMs: parseDuration(result.requeueAfter ?? ''),
    maxRetries: watch.soloist.maxRetries,
    contest: nextFight(lock.record, { ...round, repaired }),
    jitter: Math.random(),
  });
  await lock.release(record);
  announce(run, result, record);
  if (record.children.length < children.length) {
    run.events.warnOnce(
      'ChildrenUntracked',
      'The run record is full, so changes to some children cause no run. Set a reconcilePeriod to repair them.',
    );
  }
}

/** A status that the cluster refuses is no reason to fail a run, or to repeat it. */
export async function setConditions(
  { survey, writer, ledger, events }: Running,
  phase: Phase,
): Promise<void> {
  if (!survey.subject.watch.manageStatus) return;
  // The playbook's own writes may have raised the generation; anyone else's are for the next run to speak of.
  const generationOf = (latest: KubeObject): number | undefined => {
    const unchanged = differingParts(ledger.parts, resourceParts(latest, survey.judged)).length === 0;
    return (unchanged ? latest : survey.resource).metadata.generation;
  };
  try {
    await writer.setConditions(phase, generationOf);
  } catch (error) {
    if (!hasStatus(error, 400, 403, 413, 422)) throw error;
    const remedy =
      error.status === 403
        ? `Grant update on ${survey.kind.plural}/status`
        : "Allow status.conditions in the CRD's schema";
    events.warnOnce(
      'StatusRefused',
      `The conditions cannot be written: ${error.message}. ${remedy}, or set manageStatus: false.`,
    );
  }
}

/** Removing the last finalizer answers with the object that it deleted. */
export function isGone(resource: KubeObject | undefined): boolean {
  return (
    !resource || (resource.metadata.deletionTimestamp !== undefined && !resource.metadata.finalizers?.length)
  );
}

/** Retries that fail at the same task are one Event. */
function announce({ id, events, log }: Running, { failure }: RunOutcome, record: RunRecord): void {
  const previous = record.runs
    .slice(0, -1)
    .findLast(({ outcome }) => outcome === 'succeeded' || outcome === 'failed');
  const hadFailed = previous?.outcome === 'failed';
  if (failure && (record.failures === 1 || previous?.failedTask !== failure.task))
    events.post('Warning', 'RunFailed', failure.message, id);
  if (!failure && hadFailed) events.post('Normal', 'Recovered', 'The run succeeded, after a failure.', id);

  const { contest } = record;
  const child =
    contest?.rounds === FIGHT_ROUNDS && record.children.find((one) => keyOf(one) === contest.child);
  if (!contest || !child) return;
  const message =
    `${contest.rival} and the playbook of ${describe(record.resource)} keep undoing each other on ${describe(child)}, so its repairs are slowed down. ` +
    'Stop one of them, or annotate the child soloist.dev/write: once.';
  log.warn({ reason: 'WritersConflict' }, message);
  events.post('Warning', 'WritersConflict', message, contest.child + contest.rival);
}
