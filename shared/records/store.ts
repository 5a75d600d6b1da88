import type { CallOptions } from '../kube/client.js';
import type { RunRecord } from './record.js';
import type { Identity } from '../kube/objects.js';

/** A lock is free this long after its last renewal. */
export const LOCK_MS = 20_000;

export interface Lock {
  holder: string;
  renewedAt: number;
}

export interface Entry {
  name: string;
  /** Absent when it cannot be read. */
  record?: RunRecord;
  lock?: Lock;
  /** What a compare-and-swap compares. */
  version: { uid: string; resourceVersion: string };
}

export interface RecordListener {
  changed(entry: Entry): void;
  removed(name: string): void;
  synced(): void;
  failed(error: unknown): void;
}

/** Where a run keeps its resource's record and lock. `options` are for a store that asks the API server. */
export interface RecordKeeper {
  read(resource: Identity, options?: CallOptions): Promise<Entry | undefined>;
  /** Creates the entry, or replaces `previous`. Nothing, when someone else wrote first. */
  write(
    previous: Entry | undefined,
    record: RunRecord,
    lock?: Lock,
    options?: CallOptions,
  ): Promise<Entry | undefined>;
  /** Does nothing when someone else wrote first. */
  remove(entry: Pick<Entry, 'name' | 'version'>): Promise<void>;
}

export interface RecordStore extends RecordKeeper {
  nameOf(resource: Identity): string;
  follow(listener: RecordListener, signal: AbortSignal): void;
}

/** When the lock is free, or 0 if nobody holds it. A renewal that is dated far ahead says nothing. */
export function freeAt(entry: { lock?: Lock } | undefined, now: number): number {
  return entry?.lock && !isDatedAhead(entry.lock, now) ? entry.lock.renewedAt + LOCK_MS : 0;
}

/** The writer's clock is wrong, or someone has edited the Lease. */
export function isDatedAhead({ renewedAt }: Lock, now: number): boolean {
  return renewedAt > now + LOCK_MS;
}
