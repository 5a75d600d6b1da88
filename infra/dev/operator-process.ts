// One `soloist run`. Ansible keeps what it has loaded, so each save gets a new one.
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { note } from '../cli/output.js';
import type { Tethered } from '../local/tether.js';
import { parseLine, type LogLine, type Relay } from './relay.js';

/** A file's event comes this long after its write, at most. */
const LAG_MS = 500;

export class OperatorProcess {
  readonly exited: Promise<number | null>;
  isReady = false;
  /** It was told to end. */
  isDismissed = false;
  private isHurried = false;
  private runs = 0;
  private lastRunAt = -Infinity;

  constructor(
    private readonly process: Tethered,
    private readonly options: { relay: Relay; isRestart: boolean; onReady(): void },
  ) {
    this.exited = process.exited;
    createInterface(process.child.stderr as Readable).on('line', (text) => {
      const line = parseLine(text);
      if (line) this.follow(line);
      else note(text);
    });
  }

  get isRunning(): boolean {
    return this.runs > 0 || performance.now() - this.lastRunAt < LAG_MS;
  }

  /** Lets its runs finish. */
  async stop(): Promise<void> {
    // A second SIGTERM would end it with its locks held.
    if (!this.isDismissed) this.process.child.kill('SIGTERM');
    this.isDismissed = true;
    await this.exited;
  }

  /** Ends its runs, and frees their locks. */
  async interrupt(): Promise<void> {
    const stopped = this.stop();
    this.isHurried = true;
    this.process.child.kill('SIGUSR2');
    await stopped;
  }

  kill(): Promise<void> {
    this.isDismissed = true;
    return this.process.kill();
  }

  private follow(line: LogLine): void {
    const { relay, isRestart } = this.options;
    if (line.msg === 'run started') this.runs++;
    if (line.msg === 'run finished') {
      this.runs--;
      this.lastRunAt = performance.now();
      // A run that is cut short twice is failed with advice for a deployment, which is of no use here.
      if (this.isHurried && line.outcome === 'failed')
        Object.assign(line, { outcome: 'interrupted', error: undefined });
    }
    relay.pass(line, isRestart && !this.isReady);
    if (line.msg !== 'ready') return;
    this.isReady = true;
    this.options.onReady();
  }
}
