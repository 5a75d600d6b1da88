// Keeps the Ready condition true to the children between runs. It starts no function.
//
// The watches only say when to look. They may be behind, so what is written comes from live reads. A look follows soon
// after any news. Where the watches cannot confirm what was written, looks go on at a slowing pace.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Timer } from '../../shared/clock.js';
import { isEdit, isRunnable } from '../../shared/due/due.js';
import { changedFields, viewOf, type ResourceView } from '../../shared/due/resource-view.js';
import { messageOf } from '../../shared/errors.js';
import { inventoryOf, present, stored, type Item } from '../../shared/inventory/inventory.js';
import { hasStatus, Kube } from '../../shared/kube/client.js';
import { keyOf } from '../../shared/kube/objects.js';
import { readWatched } from '../../shared/kube/read.js';
import type { Operator } from '../../shared/operator/operator.js';
import { unlistedReleases } from '../../shared/ready/helm.js';
import { liveReadiness } from '../../shared/ready/live.js';
import { healthCheckFor } from '../../shared/ready/own-rule.js';
import {
  dated,
  isSameVerdict,
  ownVerdict,
  readiness,
  RECONCILING,
  remembered,
  TOO_MANY,
  type Facts,
  type Verdict,
} from '../../shared/ready/ready.js';
import { fenced, HeldLock } from '../../shared/records/lock.js';
import type { RunRecord } from '../../shared/records/record.js';
import type { Entry } from '../../shared/records/store.js';
import { ResourceWriter } from '../../shared/resource/writer.js';
import type { Watch } from '../../shared/watches/watch.js';
import type { Children } from './children.js';
import { Queue } from './queue.js';
import type { Schedule } from './schedule.js';

/** Lets the watches catch up with a run that has just ended, and a burst of changes pass. */
const SETTLE_MS = 300;
/** A run that is due gets this long to take the lock, and to write the condition itself. */
const RUN_GRACE_MS = 5000;
const WRITES_AT_ONCE = 4;
/** The pause after a look doubles up to this, so a child that flaps costs one write in each such time. */
const MAX_PAUSE_MS = 8000;
/** With no news. A child that may be read and not watched is followed at this pace, and so are a workload's Pods. */
const MAX_IDLE_PAUSE_MS = 60_000;
/** Each look reads every child. */
const PAUSE_PER_CHILD_MS = 20;
/** What a record's children and inventory may take together, of the 256 KiB for an object's annotations. */
const OBJECTS_BYTES = 246_000;

interface Links {
  children: Pick<Children<Schedule>, 'health' | 'ending'>;
  isActive(schedule: Schedule): boolean;
  warn(message: string): void;
}

/** `until-news`: the watches show each change, but cannot judge it. */
type Trust = 'confirmed' | 'until-news' | 'doubted';

/** `looking` covers the wait in the queue. */
type Pending =
  | { phase: 'waiting'; at: number; timer: Timer }
  | { phase: 'looking'; isForNews: boolean; hasNews: boolean };

export class ReadyKeeper {
  private readonly pending = new Map<Schedule, Pending>();
  private readonly paces = new WeakMap<Schedule, { looks: number; idleLooks: number; notBefore: number }>();
  /** When a run was first found to be due, on the monotonic clock. */
  private readonly dueSince = new WeakMap<Schedule, number>();
  private readonly queue: Queue<Schedule>;

  constructor(
    private readonly operator: Operator,
    private readonly links: Links,
  ) {
    this.queue = new Queue({
      capacity: WRITES_AT_ONCE,
      now: () => operator.clock.now(),
      start: (schedule) => void this.look(schedule),
    });
  }

  /** The resource, its record or a child may have changed. */
  consider(schedule: Schedule): void {
    const pending = this.pending.get(schedule);
    if (pending?.phase === 'looking') pending.hasNews = true;
    else if (this.trustIn(schedule) !== 'confirmed') {
      const settled = this.operator.clock.monotonic() + SETTLE_MS;
      this.lookAt(schedule, Math.max(settled, this.paces.get(schedule)?.notBefore ?? 0), true);
    }
  }

  stop(): void {
    for (const pending of this.pending.values()) if (pending.phase === 'waiting') pending.timer.cancel();
  }

  private lookAt(schedule: Schedule, at: number, isNews: boolean): void {
    const { clock } = this.operator;
    const pending = this.pending.get(schedule);
    if (pending?.phase === 'waiting') {
      if (pending.at <= at) return;
      pending.timer.cancel();
    }
    const timer = clock.after(at - clock.monotonic(), () => {
      this.pending.set(schedule, { phase: 'looking', isForNews: isNews, hasNews: false });
      this.queue.want(schedule, isNews);
    });
    this.pending.set(schedule, { phase: 'waiting', at, timer });
  }

  /** What the watches say of the recorded verdict. */
  private trustIn(schedule: Schedule): Trust {
    const { subject, entry, view } = schedule;
    if (!subject.watch.soloist.ready || !view || !entry?.record || !this.links.isActive(schedule))
      return 'confirmed';
    const { record } = entry;
    const facts = factsAtRest(entry, view, schedule.isHeld);
    if (facts && awaitsRun(record, view))
      this.dueSince.set(schedule, this.dueSince.get(schedule) ?? this.operator.clock.monotonic());
    else this.dueSince.delete(schedule);
    if (!facts) return 'confirmed';
    const own = ownVerdict(facts);
    const differs = (verdict: Verdict): boolean => isNews(verdict, record, view);
    if (!own) return this.trustInChildren(subject.watch, facts, differs);
    return differs(own) ? 'doubted' : 'confirmed';
  }

  private trustInChildren(watch: Watch, facts: Facts, differs: (verdict: Verdict) => boolean): Trust {
    const { items } = facts.inventory;
    const seen = new Map(items.map((item) => [item, this.links.children.health(item)]));
    const isRuled = (item: Item): boolean => healthCheckFor(watch, item) !== undefined;
    const verdict = readiness(facts, (item) => {
      const health = seen.get(item) ?? { state: 'unread' };
      return isRuled(item) && (health.state === 'failed' || health.state === 'progressing')
        ? { state: 'current' }
        : health;
    });
    const hasMore = [...seen].some(([item, health]) => !isRuled(item) && remembered(item, health) !== item);
    // Only the Pods show why a workload is not ready, and they are not watched.
    const isOpen = verdict.reason === 'ChildNotReady' || hasMore || unlistedReleases(items).length > 0;
    if (isOpen || differs(verdict)) return 'doubted';
    return items.some(isRuled) ? 'until-news' : 'confirmed';
  }

  private async look(schedule: Schedule): Promise<void> {
    // The queue calls this from its own loop, which must end before a slot is given back.
    await Promise.resolve();
    const { clock } = this.operator;
    const isWanted = this.trustIn(schedule) !== 'confirmed';
    const graceEnds = (this.dueSince.get(schedule) ?? -Infinity) + RUN_GRACE_MS;
    const isEarly = clock.monotonic() < graceEnds;
    const isDone = !isWanted || isEarly || (await this.tryUpdate(schedule));
    const { isForNews, hasNews } = this.pending.get(schedule) as Pending & { phase: 'looking' };
    this.pending.delete(schedule);
    this.queue.drop(schedule);
    if (isEarly) return this.lookAt(schedule, graceEnds, true);
    const idleUntil = isWanted ? this.slowDown(schedule, isForNews) : 0;
    if (!isDone || hasNews) this.consider(schedule);
    else if (this.trustIn(schedule) === 'doubted') this.lookAt(schedule, idleUntil, false);
  }

  /** Returns when to look again without news. */
  private slowDown(schedule: Schedule, wasForNews: boolean): number {
    const now = this.operator.clock.monotonic();
    const record = schedule.entry?.record;
    const after = now + (record ? inventoryOf(record).items.length : 0) * PAUSE_PER_CHILD_MS;
    let pace = this.paces.get(schedule);
    if (pace && !wasForNews) pace.idleLooks++;
    else {
      const looks = pace && now < pace.notBefore + MAX_PAUSE_MS ? pace.looks + 1 : 0;
      pace = { looks, idleLooks: 0, notBefore: after + Math.min(MAX_PAUSE_MS, 500 * 2 ** looks) };
      this.paces.set(schedule, pace);
    }
    return Math.max(pace.notBefore, after + Math.min(MAX_IDLE_PAUSE_MS, 2000 * 2 ** pace.idleLooks));
  }

  private tryUpdate(schedule: Schedule): Promise<boolean> {
    return this.update(schedule).catch((error: unknown) => {
      this.links.warn(
        `The Ready condition of a ${schedule.resource.kind} was not written: ${messageOf(error)}`,
      );
      return false;
    });
  }

  /** False if it must be tried again. */
  private async update({ subject, resource: identity, isHeld }: Schedule): Promise<boolean> {
    const { connection, store, clock } = this.operator;
    const kind = await connection.discovery.kind(subject.watch);
    const entry = await store.read(identity);
    const resource = await readWatched(connection.kube, kind, identity);
    if (!entry?.record || !resource) return true;
    const { record } = entry;
    const view = viewOf(resource, { ...subject, hasStatus: kind.hasStatus });
    const facts = factsAtRest(entry, view, isHeld);
    if (!facts) return true;
    const judged = await liveReadiness(connection.kube, subject.watch, facts, {
      ending: (item) => this.links.children.ending(item),
    });
    const inventory = judged.learnt.length > 0 ? withLearnt(record, judged.learnt) : record.inventory;
    const verdict = judged.verdict.status === 'True' && inventory?.truncated ? TOO_MANY : judged.verdict;
    const isChange = isNews(verdict, record, view);
    if (!isChange && JSON.stringify(inventory) === JSON.stringify(record.inventory)) return true;

    // The entry was read first, so this swap also proves that no run came in between.
    const holder = `${hostname()}/ready-${randomBytes(8).toString('hex')}`;
    const lock = await HeldLock.take({ store, clock }, entry, record, holder);
    if (!lock) return false;
    let { ready } = record;
    try {
      await new ResourceWriter(new Kube(fenced(connection.transport, lock).send, clock), kind, resource)
        .setConditions({ phase: 'resting', ready: verdict }, () => resource.metadata.generation)
        .catch((error: unknown) => {
          // A run has warned of this. A rollout goes by the record, which can be kept true all the same.
          if (!hasStatus(error, 400, 403, 413, 422)) throw error;
        });
      ready = dated(verdict, ready, clock.now());
    } finally {
      await lock.release({ ...record, ready, inventory }).finally(() => lock.stop());
    }
    return true;
  }
}

/** Undefined while the condition is a run's to write: one holds the lock, or one for a new spec has yet to be finished. */
function factsAtRest(entry: Entry, view: ResourceView, isHeld: boolean): Facts | undefined {
  const { record } = entry;
  if (record?.uid !== view.uid || entry.lock || !view.selected || view.deleting) return undefined;
  if (record.unfinished && (record.ready ?? RECONCILING).reason === RECONCILING.reason) return undefined;
  const fields = changedFields(record.parts, view);
  // What an upgrade changed in a resource that waits for its turn does not make it unready.
  const outdated = isHeld ? isEdit(fields, record, view) : fields.length > 0;
  return { deleting: false, outdated, lastRun: lastRunOf(record), inventory: present(inventoryOf(record)) };
}

function awaitsRun(record: RunRecord, view: ResourceView): boolean {
  return isRunnable(view) && (record.unfinished || changedFields(record.parts, view).length > 0);
}

function lastRunOf({ waiting, failures, next, unfinished }: RunRecord): Facts['lastRun'] {
  if (waiting) return 'waiting';
  if (failures === 0) return 'succeeded';
  return next || unfinished ? 'failed' : 'given-up';
}

function withLearnt(record: RunRecord, learnt: Item[]): RunRecord['inventory'] {
  const { items, complete } = inventoryOf(record);
  const merged = new Map([...items, ...learnt].map((item) => [keyOf(item), item]));
  const room = OBJECTS_BYTES - Buffer.byteLength(JSON.stringify(record.children));
  return stored({ items: [...merged.values()], complete }, room);
}

/** The resource's own condition is compared only where the cluster is known to keep conditions. */
function isNews(verdict: Verdict, record: RunRecord, view: ResourceView): boolean {
  const isKept = record.kept?.includes('Successful') ?? false;
  return !isSameVerdict(verdict, record.ready) || (isKept && view.ready !== verdict.status);
}
