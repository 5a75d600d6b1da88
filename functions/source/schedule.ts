import { sleep, type Clock, type Timer } from '../../shared/clock.js';
import { isUrgent, leftSelector, nextRun, type Cause, type Live } from '../../shared/due/due.js';
import type { Subject } from '../../shared/operator/operator.js';
import type { ResourceView } from '../../shared/due/resource-view.js';
import type { Identity } from '../../shared/kube/objects.js';
import { freeAt, type Entry } from '../../shared/records/store.js';
import type { Receipt } from './delivery.js';
import type { Queue } from './queue.js';
import { isUnderWay, resendDelayMs, type Route } from './retry.js';

/** A record may reach us before the watch events of the children that it names. */
const CHILD_SETTLE_MS = 100;
/** How long a function may take to start and take the lock. */
const UNANSWERED_MS = 30_000;
/** A refused event keeps its slot this long at most, so that an absent sink is not tried once for every resource. */
const REFUSED_PAUSE_MS = 1000;

/** What the schedules of one watch share. */
export interface Lane {
  subject: Subject;
  clock: Clock;
  route: Route;
  queue: Queue<Schedule>;
  child: Live['child'];
  /** Nothing, when the sink could not be reached. */
  send(resource: Identity, reason: string, signal: AbortSignal): Promise<Receipt | undefined>;
  /** Called when the resource is not in view and its lock is free. False, if it must be called again later. */
  collect(schedule: Schedule): Promise<boolean>;
  isActive(): boolean;
}

/** Decides when one resource's next event is sent. Whatever changes, `review` judges it all afresh. */
export class Schedule {
  view?: ResourceView;
  entry?: Entry;
  private timer?: Timer;
  private reason = '';
  private childDueSince?: number;
  /** The record has had our revision, so another one in it is some other source's business. */
  private hadRevision = false;
  private inFlight?: { since: number; abort: AbortController };
  /** The last event, for as long as nothing has moved since it was sent. */
  private sent?: { state: string; attempts: number; notBefore: number; underWay: boolean };

  constructor(
    private readonly lane: Lane,
    readonly resource: Identity,
  ) {}

  review(): void {
    this.timer?.cancel();
    if (!this.lane.isActive()) return;
    const now = this.lane.clock.now();
    const record = this.entry?.record;
    if (record && !record.unfinished && record.revision === this.lane.subject.revision)
      this.hadRevision = true;
    if (this.inFlight) return this.watchOver(this.inFlight, now);
    if (freeAt(this.entry) > now) return this.wait(freeAt(this.entry), this.sent?.underWay);
    if (this.view) this.plan(this.view, now);
    else this.collect();
  }

  private plan(view: ResourceView, now: number): void {
    const next = this.next(view, now);
    if (!next || next.at > now) {
      this.sent = undefined;
      return this.wait(next?.at);
    }
    if (this.sent?.state === this.state() && this.sent.notBefore > now)
      return this.wait(this.sent.notBefore, this.sent.underWay);
    this.reason = next.cause.type;
    this.lane.queue.want(this, isUrgent(next.cause));
  }

  /** The queue has given it a slot. */
  async send(): Promise<void> {
    if (!this.lane.isActive()) return;
    const state = this.state();
    const attempts = this.sent?.state === state ? this.sent.attempts + 1 : 1;
    const abort = new AbortController();
    this.inFlight = { since: this.lane.clock.now(), abort };
    this.watchOver(this.inFlight, this.lane.clock.now());
    const receipt = await this.lane.send(this.resource, this.reason, abort.signal);
    const delay = resendDelayMs(receipt, attempts, this.lane.route, Math.random());
    this.sent = { state, attempts, notBefore: this.lane.clock.now() + delay, underWay: isUnderWay(receipt) };
    if (!receipt || receipt.status >= 300) await sleep(this.lane.clock, Math.min(delay, REFUSED_PAUSE_MS));
    this.inFlight = undefined;
    this.review();
  }

  stop(): void {
    this.timer?.cancel();
    this.inFlight?.abort.abort();
  }

  private next(resource: ResourceView, now: number): { at: number; cause: Cause } | undefined {
    const { child, subject } = this.lane;
    const record = this.entry?.record;
    // The function must note it, or coming back would look like no change.
    if (leftSelector(record, { resource, child, revision: subject.revision }))
      return { at: now, cause: { type: 'selected' } };
    const next = nextRun(
      record,
      { resource, child, revision: this.hadRevision ? undefined : subject.revision },
      now,
    );
    this.childDueSince = next?.cause.type === 'child' ? (this.childDueSince ?? now) : undefined;
    return next && this.childDueSince
      ? { ...next, at: Math.max(next.at, this.childDueSince + CHILD_SETTLE_MS) }
      : next;
  }

  /** Differs when there is news, which need not wait for a back-off. */
  private state(): string {
    return JSON.stringify([this.entry?.record?.concludedAt, this.view]);
  }

  /** Gives up on an answer from a function that is frozen: one that took no lock, or stopped renewing it. */
  private watchOver({ since, abort }: { since: number; abort: AbortController }, now: number): void {
    const renewed = (this.entry?.lock?.renewedAt ?? 0) >= since;
    const deadline = renewed ? freeAt(this.entry) : since + UNANSWERED_MS;
    if (deadline > now) this.reviewAt(deadline);
    else abort.abort();
  }

  private collect(): void {
    this.sent = undefined;
    this.wait(undefined);
    void this.lane
      .collect(this)
      .then((done) => !done && !this.view && this.reviewAt(this.lane.clock.now() + 5000));
  }

  private wait(until: number | undefined, keepSlot = false): void {
    if (until !== undefined) this.reviewAt(until);
    if (keepSlot) this.lane.queue.leaveLine(this);
    else this.lane.queue.drop(this);
  }

  private reviewAt(time: number): void {
    this.timer?.cancel();
    this.timer = this.lane.clock.after(time - this.lane.clock.now(), () => this.review());
  }
}
