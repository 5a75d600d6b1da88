import { UserError } from '../errors.js';

const MAX_LISTED = 100;

interface Finding {
  offset: number;
  message: string;
}

/** Collects what is wrong with a watches file, so that one reading reports it all. */
export class Findings {
  private readonly mistakes = new Map<string, Finding>();
  private readonly doubts = new Map<string, Finding>();

  constructor(
    private readonly file: string,
    readonly lineAt: (offset: number) => number,
  ) {}

  // Keyed, because what an anchor holds is read once for each alias.
  mistake(offset: number, message: string): void {
    this.mistakes.set(`${offset} ${message}`, { offset, message });
  }

  warn(offset: number, message: string): void {
    this.doubts.set(`${offset} ${message}`, { offset, message });
  }

  get failed(): boolean {
    return this.mistakes.size > 0;
  }

  warnings(): string[] {
    return this.list(this.doubts);
  }

  /** Holds the warnings too: a misspelt key often explains a missing one. */
  error(): UserError {
    const count = this.mistakes.size;
    const lines = [...this.list(this.mistakes), ...this.warnings().map((line) => `warning: ${line}`)];
    return new UserError(
      [`${this.file} has ${count} mistake${count > 1 ? 's' : ''}:`, ...lines].join('\n  '),
    );
  }

  private list(findings: Map<string, Finding>): string[] {
    const lines = [...findings.values()]
      .sort((a, b) => a.offset - b.offset)
      .slice(0, MAX_LISTED)
      .map(({ offset, message }) => `${this.file}:${this.lineAt(offset)}: ${message}`);
    return findings.size > MAX_LISTED ? [...lines, `and ${findings.size - MAX_LISTED} more`] : lines;
  }
}
