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

export interface RecordStore {
  nameOf(resource: Identity): string;
  read(resource: Identity): Promise<Entry | undefined>;
  /** Creates the entry, or replaces `previous`. Nothing, when someone else wrote first. */
  write(previous: Entry | undefined, record: RunRecord, lock?: Lock): Promise<Entry | undefined>;
  /** Does nothing when someone else wrote first. */
  remove(entry: Pick<Entry, 'name' | 'version'>): Promise<void>;
  follow(listener: RecordListener, signal: AbortSignal): void;
}

/** When the lock is free, or 0 if nobody holds it. */
export function freeAt(entry: { lock?: Lock } | undefined): number {
  return entry?.lock ? entry.lock.renewedAt + LOCK_MS : 0;
}
