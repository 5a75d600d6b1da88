import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pino from 'pino';
import { systemClock } from '../../shared/clock.js';
import type { RunOutcome } from '../../functions/reconcile/handler.js';
import { startEngine, type EngineOptions } from '../../functions/reconcile/ansible/engine.js';
import type { Invocation, TaskEvent, Warning } from '../../functions/reconcile/ansible/process/invocation.js';
import { allPids, readProc, testPath, writeFiles, type Core, type Files } from '../harness/index.js';

interface Scope {
  after(cleanUp: () => unknown): void;
}

export interface Heard extends RunOutcome {
  events: TaskEvent[];
  warnings: Warning[];
  output: string;
  /** What the `debug` tasks printed. */
  printed: string[];
}

export function invocationFor(
  path: string,
  changes: Partial<Invocation> = {},
): Omit<Invocation, 'mask' | 'onTask' | 'onWarning' | 'onOutput'> {
  return {
    id: 'test',
    target: { type: path.endsWith('.yml') ? 'playbook' : 'role', path },
    variables: [],
    kubeconfig: '{}',
    inventoryPath: '/tmp/ansible-operator/runner/engine.test/v1/Widget/north/w/inventory/hosts',
    verbosity: 2,
    args: [],
    exposeCredential: false,
    ...changes,
  };
}

export function printedBy(events: TaskEvent[]): string[] {
  return events.filter((e) => e.action.endsWith('debug') && e.status === 'ok').map((e) => e.message ?? '');
}

/** An engine in this process, in a folder that holds `files`. */
export async function rig(scope: Scope, core: Core, files: Files, options: Partial<EngineOptions> = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'soloist-engine-')));
  writeFiles(dir, files);
  const logged: string[] = [];
  const place = { cwd: dir, env: { PATH: await testPath(core), HOME: dir, LANG: 'C.UTF-8', ...options.env } };
  const engine = await startEngine({
    isolation: 'exclusive',
    engine: 'fast',
    credentials: [],
    hidden: [],
    clock: systemClock,
    log: pino({}, { write: (line) => logged.push(JSON.parse(line).msg) }),
    ...options,
    ...place,
    targets: (options.targets ?? []).map((target) => ({ ...target, path: join(dir, target.path) })),
  }).catch((error: unknown) => {
    rmSync(dir, { recursive: true });
    throw error;
  });
  scope.after(async () => {
    await engine.close();
    rmSync(dir, { recursive: true });
  });

  async function run(
    name: string,
    changes: Partial<Invocation> = {},
    signal = new AbortController().signal,
  ): Promise<Heard> {
    const events: TaskEvent[] = [];
    const chunks: Buffer[] = [];
    const onTask = (event: TaskEvent) => {
      events.push(event);
      changes.onTask?.(event);
    };
    const onOutput = changes.onOutput ?? ((chunk: Buffer) => void chunks.push(chunk));
    const warnings: Warning[] = [];
    const listeners = { onTask, onOutput, onWarning: (warning: Warning) => void warnings.push(warning) };
    const mask = changes.mask ?? ((text: string) => text);
    const result = await engine.run(
      { ...invocationFor(join(dir, name), changes), ...listeners, mask },
      signal,
    );
    return {
      ...result,
      events,
      warnings,
      output: Buffer.concat(chunks).toString(),
      printed: printedBy(events),
    };
  }
  return { dir, engine, run, logged, place };
}

/** The living processes whose command line holds `text`. */
export function processesWith(text: string): { pid: number; parent: number }[] {
  return allPids().flatMap((pid) => {
    if (!readProc(pid, 'cmdline').replaceAll('\0', ' ').includes(text)) return [];
    const parent = /^PPid:\s+(\d+)/m.exec(readProc(pid, 'status'))?.[1];
    return parent === undefined ? [] : [{ pid, parent: Number(parent) }];
  });
}
