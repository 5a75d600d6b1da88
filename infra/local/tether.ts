import { spawn, type ChildProcess, type SpawnOptions, type StdioOptions } from 'node:child_process';
import type { Socket } from 'node:net';
import { UserError } from '../../shared/errors.js';

export interface Tethered {
  child: ChildProcess;
  /** The exit code, or null after a signal. Resolves once the process's output has been read. */
  exited: Promise<number | null>;
  /** Ends the process and its group at once, even a frozen one. */
  kill(): Promise<void>;
}

/**
 * Runs a shell script when this process ends, however it ends: no handler sees a SIGKILL, but the kernel
 * closes our end of a pipe. Returns the function that calls it off.
 */
export function onOwnDeath(script: string, ...args: string[]): () => void {
  const line = guarding(script, args);
  return () => void line.end('\n');
}

/** Runs a shell script when `child` or this process ends, whichever is first. */
export function onEitherDeath(child: ChildProcess, script: string, ...args: string[]): void {
  const line = guarding(script, args);
  child.once('exit', () => line.end());
}

function guarding(script: string, args: string[]): Socket {
  const guard = spawn('/bin/sh', ['-c', `read -r called_off || { ${script}; }`, 'sh', ...args], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    cwd: '/',
  });
  guard.unref();
  return (guard.stdin as Socket).unref().on('error', () => undefined);
}

/**
 * A guard needs the id of its process, so it starts second, and we may be killed in between. The process therefore
 * begins as a shell that waits for our word, and ends if the pipe closes without it.
 */
const GATE = 'read -r guarded <&3 && exec "$@" 3<&-';

/** Starts a process that cannot outlive this one. It has its own group, so a terminal's Ctrl-C reaches only us. */
export async function spawnTethered(
  command: string,
  args: string[],
  { stdio = 'pipe', ...options }: SpawnOptions,
): Promise<Tethered> {
  const argv = [...pastTheShell(options.env ?? process.env), command, ...args];
  const child = spawn('/bin/sh', ['-c', GATE, 'sh', ...argv], {
    ...options,
    stdio: withGate(stdio),
    detached: true,
  });
  const { pid } = child;
  if (pid === undefined) {
    const error = await new Promise<Error>((resolve) => child.once('error', resolve));
    throw new UserError(`Cannot start ${command}: ${error.message}`, 1);
  }
  child.once('exit', onOwnDeath('kill -s KILL -- "-$1"', String(pid)));
  (child.stdio[3] as Socket)
    .on('error', () => undefined)
    .resume()
    .end('\n');
  const exited = new Promise<number | null>((resolve) => child.once('close', resolve));
  return {
    child,
    exited,
    async kill() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-pid, 'SIGKILL');
      await exited;
    },
  };
}

function withGate(stdio: StdioOptions): StdioOptions {
  const [input, output, errors] = Array.isArray(stdio) ? stdio : [stdio, stdio, stdio];
  return [input, output, errors, 'pipe'];
}

/** A shell may drop variables whose names it could not use itself, such as one that holds an API group with a hyphen. */
function pastTheShell(env: NodeJS.ProcessEnv): string[] {
  const odd = Object.entries(env).filter(
    ([name, value]) => value !== undefined && !/^[A-Za-z_]\w*$/.test(name),
  );
  return odd.length === 0 ? [] : ['/usr/bin/env', '--', ...odd.map(([name, value]) => `${name}=${value}`)];
}
