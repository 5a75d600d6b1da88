import type { Masker } from './masker.js';

/** The beginning and the end of a run's output. What lies between is dropped without being searched for secrets. */
export class Excerpt {
  private readonly half: number;
  /** The first half holds the beginning. The second is a ring buffer that holds the end. It grows as it fills. */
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
    if (total <= 2 * half) return masker.text(bytes.toString('utf8', 0, total), { lastLine: !complete });
    const head = bytes.toString('utf8', 0, half);
    const tail = Buffer.concat([
      bytes.subarray(this.position()),
      bytes.subarray(half, this.position()),
    ]).toString();
    return [
      masker.text(head, { end: true }),
      `[about ${total - 2 * half} bytes left out]`,
      masker.text(tail, { start: true, lastLine: !complete }),
    ].join('\n');
  }

  private position(): number {
    return this.total < this.half ? this.total : this.half + (this.total % this.half);
  }
}
