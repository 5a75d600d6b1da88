/** One turn in this many goes to whoever has waited longest, so the patient line moves however busy the urgent one is. */
const PATIENT_TURN = 4;

export interface QueueOptions<T> {
  capacity: number;
  now(): number;
  /** The item has a slot, until it is dropped or asked for again. */
  start(item: T, waitedMs: number): void;
}

/** Two first-come lines in front of a number of slots. An item is in at most one place. */
export class Queue<T> {
  /** Each with the time at which it joined. */
  private readonly urgent = new Map<T, number>();
  private readonly patient = new Map<T, number>();
  private readonly holding = new Set<T>();
  private turn = 0;

  constructor(private readonly options: QueueOptions<T>) {}

  get depth(): number {
    return this.urgent.size + this.patient.size;
  }

  /** An item that waits already keeps its place; one that has a slot gives it up and goes to the back. */
  want(item: T, urgent: boolean): void {
    this.holding.delete(item);
    const since = this.urgent.get(item) ?? this.patient.get(item) ?? this.options.now();
    if (urgent) this.patient.delete(item);
    if (!this.urgent.has(item)) (urgent ? this.urgent : this.patient).set(item, since);
    this.fill();
  }

  /** Stops waiting, but keeps a slot that it has. */
  leaveLine(item: T): void {
    this.urgent.delete(item);
    this.patient.delete(item);
  }

  drop(item: T): void {
    this.leaveLine(item);
    if (this.holding.delete(item)) this.fill();
  }

  private fill(): void {
    while (this.holding.size < this.options.capacity && this.depth > 0) {
      const isOlder = ++this.turn % PATIENT_TURN === 0 && headOf(this.patient) <= headOf(this.urgent);
      const line = this.urgent.size === 0 || isOlder ? this.patient : this.urgent;
      const [item, since] = line.entries().next().value as [T, number];
      line.delete(item);
      this.holding.add(item);
      this.options.start(item, this.options.now() - since);
    }
  }
}

/** When the first in line joined. */
function headOf(line: Map<unknown, number>): number {
  return line.values().next().value ?? Infinity;
}
