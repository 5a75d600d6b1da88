const ROUNDS = 5;
/** A playbook writes its file soon after each reload. A person who edits during a long run takes longer. */
const SOON_MS = 10_000;

/** Finds the files that a playbook writes into the operator's folder, since each would cause the next run without end. */
export class Echoes {
  private readonly rounds = new Map<string, number>();
  private reloadedAt = -Infinity;

  /** The saved files that call for a reload. */
  without(files: string[], duringRun: boolean, now: number): string[] {
    const kept = files.filter((file) => {
      const rounds = this.rounds.get(file) ?? 0;
      if (duringRun && rounds >= ROUNDS) return false;
      this.rounds.set(file, duringRun && now - this.reloadedAt < SOON_MS ? rounds + 1 : 0);
      return true;
    });
    if (kept.length > 0) this.reloadedAt = now;
    return kept;
  }
}
