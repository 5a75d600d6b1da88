import { spawn, type ChildProcess } from 'node:child_process';
import type { Readable } from 'node:stream';
import { z } from 'zod';
import type { Mechanism } from '../../isolation/level.js';
import type { Place } from '../../isolation/paths.js';
import { installationSchema } from './installation.js';
import { startFailure, type Command } from './interpreter.js';
import { onMessages } from './lines.js';

const greetingSchema = z.object({
  installation: installationSchema,
  /** Landlock's version, or 0. */
  landlock: z.number(),
  stockBecause: z.string().nullable(),
});
const replySchema = z.union([greetingSchema, z.object({ ticket: z.string(), error: z.string() })]);

export type Greeting = z.infer<typeof greetingSchema>;

/** The Python process that has loaded Ansible, and forks when asked. It exits when its stdin closes. */
export class WarmParent {
  readonly ready: Promise<Greeting>;
  readonly exited: Promise<void>;
  alive = true;
  private readonly process: ChildProcess;

  constructor(
    python: Command,
    place: Place,
    settings: object,
    onRefusal: (ticket: string, why: string) => void,
  ) {
    const forked = spawn(python.file, [...python.args, 'serve', JSON.stringify(settings)], {
      ...place,
      stdio: ['pipe', 'ignore', 'pipe', 'pipe'],
      // In a session of its own, Ctrl-C does not reach the runs that are being drained.
      detached: true,
    });
    this.process = forked;
    let stderr = '';
    forked.stderr?.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-8192)));
    forked.stdin?.on('error', () => undefined);
    this.exited = new Promise((resolve) => {
      const gone = (): void => {
        this.alive = false;
        resolve();
      };
      forked.once('exit', gone).once('error', gone);
    });
    this.ready = new Promise((resolve, reject) => {
      onMessages(forked.stdio[3] as Readable, replySchema, (reply) =>
        'ticket' in reply ? onRefusal(reply.ticket, reply.error) : resolve(reply),
      );
      forked.once('error', (error) => reject(startFailure(python.file, error.message)));
      forked.once('close', () => reject(startFailure(python.file, stderr)));
    });
  }

  fork(request: Mechanism & { ticket: string }): void {
    this.process.stdin?.write(`${JSON.stringify(request)}\n`);
  }

  async stop(): Promise<void> {
    this.process.stdin?.end();
    await this.exited;
  }
}
