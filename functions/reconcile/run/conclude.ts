// The end of a run: conditions, finalizer, record and lock, in that order.
import type { Clock } from '../../../shared/clock.js';
import { FIGHT_ROUNDS } from '../../../shared/due/due.js';
import { describe, keyOf } from '../../../shared/kube/objects.js';
import type { RunRecord } from '../../../shared/records/record.js';
import { parseDuration } from '../../../shared/watches/duration.js';
import { nextFight } from '../children/fights.js';
import type { RunOutcome } from '../handler.js';
import { isGone, withoutFinalizer } from '../resource/finalizer.js';
import { concluded } from './next-record.js';
import type { Running } from './start.js';
import { setConditions } from './status.js';
import { ownerOf } from './through-proxy.js';

/** The one exit of every run that reached an outcome. */
export async function conclude(run: Running, outcome: RunOutcome, clock: Clock): Promise<void> {
  const { survey, lock, writer, ledger, cause, changed, startedAt } = run;
  const { finalizer, soloist } = survey.subject.watch;
  await writer.refresh();
  await setConditions(run, { phase: 'concluded', stats: outcome.stats, failure: outcome.failure?.message });
  if (run.finalizing && !outcome.failure && finalizer)
    await writer.update((latest) => withoutFinalizer(latest, finalizer.name));
  if (isGone(writer.latest)) return lock.removeRecord();

  const children = ledger.children(!outcome.failure);
  const repaired = cause?.type === 'child' && ledger.hasChanged(cause.child);
  const record = concluded(lock.record, {
    now: clock.now(),
    eventKey: run.eventKey,
    parts: ledger.parts,
    children,
    failure: outcome.failure,
    requeueMs: parseDuration(outcome.requeueAfter ?? ''),
    maxRetries: soloist.maxRetries,
    contest: nextFight(lock.record, { owner: ownerOf(survey), cause, changed, startedAt, repaired }),
    jitter: Math.random(),
  });
  await lock.release(record);
  announce(run, outcome, record);
  if (record.children.length < children.length) {
    run.events.warnOnce(
      'ChildrenUntracked',
      'The run record is full, so changes to some children cause no run. Set a reconcilePeriod to repair them.',
    );
  }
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
