import type { RunRecord } from './record.js';
import { keyOf, type Identity } from '../kube/objects.js';
import type { Entry, Lock, RecordListener, RecordStore } from './store.js';

/** For `run` under an account with no rights on Leases. It lasts as long as the process. */
export class MemoryStore implements RecordStore {
  private readonly entries = new Map<string, Entry>();
  private readonly listeners = new Set<RecordListener>();
  private writes = 0;

  nameOf(resource: Identity): string {
    return keyOf(resource);
  }

  read(resource: Identity): Promise<Entry | undefined> {
    return Promise.resolve(this.entries.get(this.nameOf(resource)));
  }

  write(previous: Entry | undefined, record: RunRecord, lock?: Lock): Promise<Entry | undefined> {
    const name = this.nameOf(record.resource);
    if (!this.isCurrent(name, previous?.version)) return Promise.resolve(undefined);
    const entry = {
      name,
      record: structuredClone(record),
      lock,
      version: { uid: name, resourceVersion: `${++this.writes}` },
    };
    this.entries.set(name, entry);
    for (const listener of this.listeners) listener.changed(entry);
    return Promise.resolve(entry);
  }

  remove({ name, version }: Pick<Entry, 'name' | 'version'>): Promise<void> {
    if (this.isCurrent(name, version)) {
      this.entries.delete(name);
      for (const listener of this.listeners) listener.removed(name);
    }
    return Promise.resolve();
  }

  follow(listener: RecordListener, signal: AbortSignal): void {
    this.listeners.add(listener);
    signal.addEventListener('abort', () => this.listeners.delete(listener));
    for (const entry of this.entries.values()) listener.changed(entry);
    listener.synced();
  }

  private isCurrent(name: string, version: Entry['version'] | undefined): boolean {
    return this.entries.get(name)?.version.resourceVersion === version?.resourceVersion;
  }
}
