import { LONGEST_MATCH, type Masker } from './masker.js';

/** The beginning and the end of a run's output. What lies between costs a copy, and is never searched. */
export class Excerpt {
  private readonly half: number;
  /** The head, and after it the tail as a ring. It grows as it fills. */
  private bytes = Buffer.alloc(0);
  private total = 0;

  constructor(maxBytes: number) {
    this.half = Math.max(1, Math.floor(maxBytes / 2));
  }

  write(chunk: Buffer): void {
    const { half } = this;
    const needed = Math.min(2 * half, this.total + chunk.length);
    if (needed > this.bytes.length) this.bytes = Buffer.concat([this.bytes], Math.min(2 * half, 2 * needed));
    for (let done = 0; done < chunk.length;) {
      const copied = chunk.copy(this.bytes, this.position(), done);
      done += copied;
      this.total += copied;
    }
  }

  /** `complete` says that no more is coming, so the last characters cannot be the start of a secret. */
  render(masker: Masker, complete: boolean): string {
    const { bytes, half, total } = this;
    const endOf = (text: string): number =>
      complete ? text.length : Math.max(text.lastIndexOf('\n') + 1, text.length - LONGEST_MATCH);
    if (total <= 2 * half) {
      const text = bytes.toString('utf8', 0, total);
      return masker.text(text, 0, endOf(text));
    }
    // Half a secret cannot be recognised, so as much as could be one is dropped on each side of the gap.
    const head = bytes.toString('utf8', 0, half);
    const tail = Buffer.concat([
      bytes.subarray(this.position()),
      bytes.subarray(half, this.position()),
    ]).toString();
    return [
      masker.text(head, 0, Math.max(0, head.length - LONGEST_MATCH - 1)),
      `[about ${total - 2 * half} bytes left out]`,
      masker.text(tail, LONGEST_MATCH + 3, endOf(tail)),
    ].join('\n');
  }

  private position(): number {
    return this.total < this.half ? this.total : this.half + (this.total % this.half);
  }
}
