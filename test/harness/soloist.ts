import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawnTethered, type Tethered } from '../../infra/local/tether.js';
import { eventually, Hopeless } from './eventually.js';
import { CORE, ROOT } from './tools.js';

export const NOBODY = 65534;

/**
 * The users to try a behaviour as. Only root can become another, so for anyone else there is just themselves. What root
 * changes lies in the kernel and not in Ansible, so one core is enough for it.
 */
export const USERS: { name: string; uid?: number }[] =
  process.getuid?.() === 0
    ? [...(CORE === 'newest' ? [{ name: 'root' }] : []), { name: 'non-root', uid: NOBODY }]
    : [{ name: 'non-root' }];

const MAIN = 'dist/infra/cli/main.js';

/** How long nothing must happen before a count of runs is believed. */
const QUIET_MS = 1500;

export interface LogLine {
  msg: string;
  [field: string]: any;
}

/** The built command. For a user who cannot read the checkout or its Node, a copy of both under `dir`. */
export function commandFor(uid: number | undefined, dir: string): string[] {
  const main = join(ROOT, MAIN);
  assert.ok(existsSync(main), 'dist/ is missing: run `npm run build`');
  const readable = () =>
    spawnSync(process.execPath, ['--check', main], { uid, gid: uid, cwd: '/' }).status === 0;
  if (uid === undefined || readable()) return [process.execPath, main];

  const stage = join(dir, 'stage');
  if (!existsSync(stage)) {
    cpSync(join(ROOT, 'package.json'), join(stage, 'package.json'));
    const parts = [join(ROOT, 'dist'), process.execPath];
    const linked = spawnSync('cp', ['-RHl', ...parts, stage]).status === 0;
    if (!linked) assert.equal(spawnSync('cp', ['-RHf', ...parts, stage]).status, 0);
  }
  return [join(stage, 'node'), join(stage, MAIN)];
}

/** A `soloist` process, seen from outside. */
export class Soloist {
  stdout = '';
  stderr = '';
  /** The JSON lines of stderr so far. */
  readonly logs: LogLine[] = [];
  readonly pid: number;
  #ended = false;

  private constructor(
    private readonly process: Tethered,
    readonly env: NodeJS.ProcessEnv,
  ) {
    const { child, exited } = process;
    this.pid = child.pid!;
    child.stdout!.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    createInterface(child.stderr!).on('line', (line) => this.#collect(line));
    void exited.then(() => (this.#ended = true));
  }

  static async spawn(
    [command, ...args]: string[],
    { cwd, env, uid }: { cwd: string; env: NodeJS.ProcessEnv; uid?: number },
  ): Promise<Soloist> {
    const stdio = ['ignore' as const, 'pipe' as const, 'pipe' as const];
    return new Soloist(await spawnTethered(command!, args, { cwd, env, uid, gid: uid, stdio }), env);
  }

  /** Where `serve` takes events. */
  get url(): string {
    return `http://127.0.0.1:${this.logs.find(({ msg }) => msg === 'ready')?.port}`;
  }

  /** Like `eventually`, but gives up as soon as the process has ended. */
  until<T>(check: () => T | Promise<T>, what = check.toString()): Promise<Exclude<T, false | null>> {
    const unlessEnded = async () => {
      const ended = this.#ended;
      const value = await check();
      if (ended && !value) throw new Hopeless(`soloist ended before: ${what}\n${this.describe()}`);
      return value;
    };
    return eventually(unlessEnded, { what });
  }

  /** Waits for a log line with that message. */
  logged(message: string | RegExp): Promise<LogLine> {
    const matches = ({ msg }: LogLine) => (typeof message === 'string' ? msg === message : message.test(msg));
    return this.until(() => this.logs.find(matches) ?? null, `the log line ${String(message)}`);
  }

  /** The "run started" lines so far, of one resource or of all. */
  started(name?: string): LogLine[] {
    return this.#lines('run started', name);
  }

  /** The "run finished" lines so far. */
  finished(name?: string): LogLine[] {
    return this.#lines('run finished', name);
  }

  /** Waits until at least `count` runs have finished, and returns them. */
  async runs(count: number, name?: string): Promise<LogLine[]> {
    await this.until(
      () => this.finished(name).length >= count,
      `${count} finished runs of ${name ?? 'any name'}`,
    );
    return this.finished(name);
  }

  /** Waits for `count` runs and then for a quiet moment, and asserts that no further run began. */
  async exactly(count: number, name?: string): Promise<LogLine[]> {
    await this.runs(count, name);
    await sleep(QUIET_MS);
    const causes = this.started(name).map((line) => `${line.name}: ${JSON.stringify(line.cause)}`);
    assert.equal(causes.length, count, `Expected ${count} runs, but saw:\n${causes.join('\n')}`);
    return this.finished(name);
  }

  /** Signals this process alone, as a kubelet would. */
  signal(signal: NodeJS.Signals): void {
    this.process.child.kill(signal);
  }

  /** Waits for the end, and returns the exit code. */
  async exit(): Promise<number | null> {
    await eventually(() => this.#ended, { what: 'the end of soloist' });
    return this.process.exited;
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.signal(signal);
    return this.exit();
  }

  /** Asks first, so that the process can remove its own files. */
  async dispose(): Promise<void> {
    this.signal('SIGCONT');
    this.signal('SIGTERM');
    await Promise.race([this.process.exited, sleep(3000, undefined, { ref: false })]);
    await this.process.kill();
  }

  describe(): string {
    const tail = this.stderr.split('\n').slice(-60);
    return [
      `--- ${this.process.child.spawnargs.slice(4).join(' ')}`,
      ...tail.map((line) => line.slice(0, 600)),
    ].join('\n');
  }

  #lines(message: string, name?: string): LogLine[] {
    return this.logs.filter((line) => line.msg === message && (name === undefined || line.name === name));
  }

  #collect(line: string): void {
    this.stderr += `${line}\n`;
    if (!line.startsWith('{"')) return;
    try {
      this.logs.push(JSON.parse(line) as LogLine);
    } catch {
      // A killed process may leave half a line.
    }
  }
}
