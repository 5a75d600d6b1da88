import { randomBytes } from 'node:crypto';
import { rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Logger } from 'pino';
import { messageOf } from '../../../shared/errors.js';
import type { Confinement } from '../isolation/confinement.js';
import { converse, emptyTranscript, resultOf } from './conversation.js';
import type { Child, ForkServer } from './fork-server.js';
import type { Isolation, Job, JobResult } from './job.js';
import { removeTree } from '../isolation/paths.js';

interface Parts {
  forks: ForkServer;
  isolation: Isolation;
  workDir: string;
  confinement: (exposeCredential: boolean) => Confinement;
  sweep: () => Promise<void>;
  log: Logger;
}

/** Gives each job a child that was forked ahead of it, and clears up afterwards. */
export class Runs {
  private spare: Promise<Child | undefined>;
  private sweeping: Promise<void> = Promise.resolve();
  private active = 0;
  private readonly unfinished = new Map<AbortController, Promise<JobResult>>();
  private closed = false;

  constructor(
    private readonly parts: Parts,
    first: Child,
  ) {
    this.spare = Promise.resolve(first);
  }

  async run(job: Job, signal: AbortSignal): Promise<JobResult> {
    const stopper = new AbortController();
    const stop = (): void => stopper.abort(signal.reason);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const result = this.execute(job, stopper.signal).catch((error: unknown) => ({
      ...resultOf(emptyTranscript(), signal),
      failure: { message: `Could not start Ansible: ${messageOf(error)}` },
    }));
    this.unfinished.set(stopper, result);
    await result;
    this.unfinished.delete(stopper);
    signal.removeEventListener('abort', stop);
    return result;
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const stopper of this.unfinished.keys()) stopper.abort(new Error('the engine is closing'));
    await Promise.all(this.unfinished.values());
    const spare = await this.spare;
    spare?.control.end();
    await spare?.ended;
  }

  private async execute(job: Job, signal: AbortSignal): Promise<JobResult> {
    if (this.closed) throw new Error('the engine is closed');
    const began = performance.now();
    const folder = join(this.parts.workDir, randomBytes(9).toString('hex'));
    const { hide, standInHome: home } = this.parts.confinement(job.exposeCredential);
    const standInHome = home && { ...home, path: join(folder, 'home') };
    let heard = emptyTranscript();
    let forked: number;
    this.active++;
    try {
      await this.sweeping;
      const child = await this.takeChild();
      forked = performance.now();
      heard = await converse(child, job, { folder, hide, standInHome }, signal);
    } finally {
      if (this.parts.isolation !== 'namespaces') await this.clearUp(folder, job, heard.publishedFolders);
      if (--this.active === 0) await (this.sweeping = this.parts.sweep());
    }
    const result = resultOf(heard, signal);
    const inPython = Object.values(result.phases).reduce((sum, time) => sum + time, 0);
    const cleanup = Math.max(0, performance.now() - forked - inPython);
    return { ...result, phases: { fork: forked - began, ...result.phases, cleanup } };
  }

  private async takeChild(): Promise<Child> {
    const { forks, isolation } = this.parts;
    const taken = this.spare;
    this.spare = forks.fork(isolation).catch(() => undefined);
    const child = await taken;
    return child && !child.control.destroyed && !child.events.destroyed ? child : forks.fork(isolation);
  }

  private async clearUp(folder: string, job: Job, publishedFolders: number | undefined): Promise<void> {
    await removeTree(folder).catch((error: unknown) =>
      this.parts.log.warn(`Could not remove ${folder} after a run: ${messageOf(error)}`),
    );
    if (publishedFolders === undefined) return;
    try {
      let path = job.inventoryPath;
      await rm(path, { force: true });
      for (let left = publishedFolders; left > 0; left--) await rmdir((path = dirname(path)));
    } catch {
      // Another run has put its own inventory below the same folder.
    }
  }
}
