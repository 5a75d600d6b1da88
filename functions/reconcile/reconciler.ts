import { setMaxListeners } from 'node:events';
import { entryOn, isNamespaceEnding, ResourceKeeper } from '../../shared/records/resource-keeper.js';
import { tellOfRefusal, tellOfStranding } from './run/obstacles.js';
import { isLocked, RecordRefused } from '../../shared/records/lock.js';
import { apiVersionOf } from '../../shared/kube/kinds.js';
import {
  decodeEvent,
  type Answer,
  type Message,
  type Outcome,
  type ReconcileEvent,
} from '../../shared/contract/event.js';
import { isWatched, type Subject } from '../../shared/operator/operator.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { hasStatus } from '../../shared/kube/client.js';
import { describe, identityOf, type Identity } from '../../shared/kube/objects.js';
import { readWatched } from '../../shared/kube/read.js';
import type { RecordKeeper } from '../../shared/records/store.js';
import { decide } from './decide.js';
import { run } from './run/steps.js';
import type { Instance } from './run/instance.js';
import { takeSurvey, type Found } from './survey.js';

export const FULL: Answer = { status: 429, message: 'This instance is full.' };

/** The function: one event in, one answer out. It keeps nothing between events but the count of those in hand. */
export class Reconciler {
  private readonly inHand = new Map<Promise<Answer>, Subject>();
  private readonly shutdown = new AbortController();
  draining = false;

  /** `limit` is for all watches together. */
  constructor(
    private readonly instance: Instance,
    private readonly limit = Infinity,
  ) {
    setMaxListeners(0, this.shutdown.signal);
  }

  /** Never rejects. Resolves when the run, if there is one, has ended. */
  async handle(message: Message): Promise<Answer> {
    let event: ReconcileEvent;
    try {
      event = decodeEvent(message);
    } catch (error) {
      return { status: 400, message: messageOf(error) };
    }
    const subject = this.instance.subjects.find(
      ({ watch }) => apiVersionOf(watch) === event.data.apiVersion && watch.kind === event.data.kind,
    );
    if (!subject) {
      const watched = this.instance.subjects.map(({ watch }) => `${watch.kind} in ${apiVersionOf(watch)}`);
      return {
        status: 400,
        message: `That kind is not watched here. This function takes ${watched.join(', ')}.`,
      };
    }
    return this.refusal(subject, event) ?? this.admit(subject, event);
  }

  /** Refuses new events, gives the runs in hand `graceMs` to conclude, and then ends them. */
  async drain(graceMs: number): Promise<void> {
    this.draining = true;
    const timer = this.instance.clock.after(graceMs, () => this.shutdown.abort());
    await Promise.all(this.inHand.keys());
    timer.cancel();
  }

  private refusal(subject: Subject, { data }: ReconcileEvent): Answer | undefined {
    if (this.draining) return { status: 503, message: 'This instance is shutting down.' };
    if (data.revision !== undefined && data.revision !== subject.revision) {
      return {
        status: 503,
        message: `This instance has revision ${subject.revision}, and the event is for another. A rollout may be under way.`,
      };
    }
    if (this.inHand.size < this.limit && this.count(subject) < subject.concurrency) return undefined;
    this.instance.metrics.busy(subject.watch, 'instance');
    return FULL;
  }

  private admit(subject: Subject, event: ReconcileEvent): Promise<Answer> {
    const answer = this.reconcile(subject, event)
      .catch((error: unknown) => this.unavailable(event, error))
      .finally(() => {
        this.inHand.delete(answer);
        this.instance.metrics.runsActive(subject.watch, this.count(subject));
      });
    this.inHand.set(answer, subject);
    this.instance.metrics.runsActive(subject.watch, this.count(subject));
    return answer;
  }

  private count(subject: Subject): number {
    return [...this.inHand.values()].filter((other) => other === subject).length;
  }

  private async reconcile(subject: Subject, event: ReconcileEvent): Promise<Answer> {
    const { connection, store, namespaces, runLogs } = this.instance;
    const kind = await connection.discovery.kind(subject.watch);
    const { apiVersion, name, namespace } = event.data;
    if (kind.namespaced && !namespace)
      return {
        status: 400,
        message: `Wrong data: a ${kind.kind} is namespaced, so data.namespace is needed.`,
      };
    const identity: Identity = {
      apiVersion,
      kind: kind.kind,
      namespace: kind.namespaced ? namespace : undefined,
      name,
    };
    if (!isWatched(namespaces, identity.namespace)) return done('skipped');

    const entry = await store.read(identity);
    if (await isLocked(this.instance, entry)) return this.busy(subject, identity);
    const resource = await readWatched(connection.kube, kind, identity);
    if (!resource) {
      await Promise.all([entry && store.remove(entry), runLogs.remove(identity)]);
      return done('gone');
    }
    const found = { subject, kind, resource, entry };
    if (entryOn(resource)) return this.withoutLease(event, found);
    return this.act(event, found, store).catch(async (error: unknown) => {
      if (!(error instanceof RecordRefused)) throw error;
      if (resource.metadata.deletionTimestamp && isNamespaceEnding(error.refusal))
        return this.withoutLease(event, found);
      await tellOfRefusal(this.instance, found, error);
      throw error;
    });
  }

  private async withoutLease(event: ReconcileEvent, found: Found): Promise<Answer> {
    const store = new ResourceKeeper(this.instance.connection.kube, found.kind);
    const entry = entryOn(found.resource);
    if (await isLocked({ store, clock: this.instance.clock }, entry))
      return this.busy(found.subject, identityOf(found.resource));
    return this.act(event, { ...found, entry }, store);
  }

  private async act(event: ReconcileEvent, found: Found, store: RecordKeeper): Promise<Answer> {
    const { subject, resource, entry } = found;
    const survey = await takeSurvey(this.instance, found);
    const decision = decide(event, entry?.record, survey.live, this.instance.clock.now());
    if (decision.action === 'skip') return done(decision.outcome);
    if (decision.action === 'deselect' || decision.action === 'strand') {
      const stranded = decision.action === 'strand' || undefined;
      if (stranded) await tellOfStranding(this.instance, found);
      if (entry?.record) await store.write(entry, { ...entry.record, deselected: true, stranded });
      return done('skipped');
    }
    const answer = await run(this.instance, { event, survey, decision, store }, this.shutdown.signal);
    return answer ?? this.busy(subject, identityOf(resource));
  }

  private busy(subject: Subject, identity: Identity): Answer {
    this.instance.metrics.busy(subject.watch, 'resource');
    return { status: 429, message: `${describe(identity)} is being run.` };
  }

  private unavailable({ data }: ReconcileEvent, error: unknown): Answer {
    const { log, once, clock } = this.instance;
    const message =
      messageOf(error) + (hasStatus(error, 403) ? ". Grant that right to the operator's account." : '');
    const about = { kind: data.kind, namespace: data.namespace, name: data.name };
    if (!(error instanceof UserError)) log.error({ ...about, err: error }, 'unexpected error');
    // The sender tries again and again, so one line a minute is enough.
    else if (once.firstThisMinute(message, clock)) log.error(about, message);
    return { status: 503, message };
  }
}

function done(outcome: Outcome): Answer {
  return { status: 204, outcome };
}
