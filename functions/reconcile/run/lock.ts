import type { Clock, Timer } from '../../../shared/clock.js';
import type { RunRecord } from '../../../shared/records/record.js';
import { UserError } from '../../../shared/errors.js';
import type { Transport } from '../../../shared/kube/transport.js';
import type { Entry, RecordStore } from '../../../shared/records/store.js';

const RENEW_MS = 4000;
const RETRY_MS = 1000;
/** Five seconds short of the time at which another instance may take the lock. */
const VALID_MS = 15_000;

export class LockLost extends UserError {
  constructor() {
    super(
      "This run has lost its resource's lock, so it may write nothing. The resource will be run again.",
      1,
    );
  }
}

/** A resource's lock, renewed until it is released or lost. */
export class HeldLock {
  private readonly lost = new AbortController();
  readonly signal = this.lost.signal;
  private renewal?: Timer;
  private expiry?: Timer;
  private validUntil = { monotonic: 0, wall: 0 };
  /** Writes go one after another, since each compares with the one before. */
  private writing: Promise<unknown> = Promise.resolve();
  private ended = false;

  private constructor(
    private readonly store: RecordStore,
    private readonly clock: Clock,
    private readonly holder: string,
    private entry: Entry,
    readonly record: RunRecord,
  ) {}

  /** Nothing, when someone wrote the entry after `previous` was read. */
  static async take(
    { store, clock }: { store: RecordStore; clock: Clock },
    previous: Entry | undefined,
    record: RunRecord,
    holder: string,
  ): Promise<HeldLock | undefined> {
    const sent = reading(clock);
    const entry = await store.write(previous, record, { holder, renewedAt: sent.wall });
    if (!entry) return undefined;
    const lock = new HeldLock(store, clock, holder, entry, record);
    lock.renewed(sent);
    return lock;
  }

  /**
   * Asked just before each write, since a process that was frozen may get there before its timers do.
   * The monotonic clock stops while a machine is suspended, and the wall clock may be set back; so both count.
   */
  check(): void {
    const now = reading(this.clock);
    if (now.monotonic >= this.validUntil.monotonic || now.wall >= this.validUntil.wall) this.lose();
    if (this.signal.aborted) throw new LockLost();
  }

  /** Stores the record and frees the lock. */
  async release(record: RunRecord): Promise<void> {
    await this.inTurn(() => this.write(record, false));
    this.stop();
  }

  /** For a resource that is gone. */
  async removeRecord(): Promise<void> {
    await this.inTurn(() => this.store.remove(this.entry));
    this.stop();
  }

  /** Stops renewing. A lock that was not released becomes free by itself. */
  stop(): void {
    this.ended = true;
    this.renewal?.cancel();
    this.expiry?.cancel();
  }

  private inTurn(action: () => Promise<void>): Promise<void> {
    const result = this.writing.then(() => {
      this.check();
      return action();
    });
    this.writing = result.catch(() => undefined);
    return result;
  }

  private async write(record: RunRecord, keep: boolean): Promise<void> {
    const sent = reading(this.clock);
    const lock = keep ? { holder: this.holder, renewedAt: sent.wall } : undefined;
    let entry = await this.store.write(this.entry, record, lock);
    if (!entry) {
      // An earlier write of ours may have arrived though its answer did not.
      const current = await this.store.read(record.resource);
      this.check();
      if (current?.lock?.holder === this.holder) entry = await this.store.write(current, record, lock);
    }
    if (!entry) {
      this.lose();
      throw new LockLost();
    }
    this.entry = entry;
    if (keep) this.renewed(sent);
    else this.stop();
  }

  private renewed(sent: Reading): void {
    if (this.ended) return;
    this.validUntil = { monotonic: sent.monotonic + VALID_MS, wall: sent.wall + VALID_MS };
    this.expiry?.cancel();
    this.expiry = this.clock.after(this.validUntil.monotonic - this.clock.monotonic(), () => this.lose());
    this.renewIn(RENEW_MS);
  }

  private renewIn(ms: number): void {
    if (this.ended) return;
    const renew = (): Promise<void> => (this.ended ? Promise.resolve() : this.write(this.record, true));
    this.renewal = this.clock.after(ms, () => void this.inTurn(renew).catch(() => this.renewIn(RETRY_MS)));
  }

  private lose(): void {
    this.stop();
    this.lost.abort(new LockLost());
  }
}

/** Refuses every write once the lock may be another's. */
export function fenced(transport: Transport, lock: HeldLock): Pick<Transport, 'send' | 'upgrade'> {
  return {
    async send(request) {
      if (request.method !== 'GET') lock.check();
      return transport.send(request);
    },
    async upgrade(request) {
      lock.check();
      return transport.upgrade(request);
    },
  };
}

interface Reading {
  monotonic: number;
  wall: number;
}

function reading(clock: Clock): Reading {
  return { monotonic: clock.monotonic(), wall: clock.now() };
}
