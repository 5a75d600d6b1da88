const MAX_LISTED = 20;

export type Deed = 'created' | 'changed' | 'deleted';

/** Objects as `Kind name`. `more` counts those that are not listed. */
export type Changes = Partial<Record<Deed, string[]>> & { more?: number };

/** What one run did to which objects, for its last log line. */
export class Deeds {
  private readonly done = new Map<string, { deed: Deed; object: string }>();

  /** `key` is the same for each deed to one object. */
  add(key: string, deed: Deed, object: string): void {
    if (deed !== 'changed' || !this.done.has(key)) this.done.set(key, { deed, object });
  }

  /** Nothing, if the run changed nothing. */
  summary(): Changes | undefined {
    const all = [...this.done.values()];
    if (all.length === 0) return undefined;
    const changes: Changes = {};
    for (const { deed, object } of all.slice(0, MAX_LISTED)) (changes[deed] ??= []).push(object);
    return all.length > MAX_LISTED ? { ...changes, more: all.length - MAX_LISTED } : changes;
  }
}
