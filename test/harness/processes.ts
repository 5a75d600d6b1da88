import { readdirSync, readFileSync } from 'node:fs';

export function allPids(): number[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
}

/** A file of /proc/PID. It is empty once the process has gone. */
export function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

export function childrenOf(pid: number): number[] {
  return readProc(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number);
}

export function descendantsOf(pid: number): number[] {
  return childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child)]);
}

/** The command lines of the processes that were started for this operator, wherever they have got to. */
export function processesOf({ name }: { name: string }): string[] {
  return allPids()
    .filter((pid) => readProc(pid, 'environ').split('\0').includes(`OPERATOR_NAME=${name}`))
    .map((pid) => `${pid} ${readProc(pid, 'cmdline').replaceAll('\0', ' ')}`);
}

/** A figure of /proc/PID/status or smaps_rollup, in MiB. */
export function memoryOf(pid: number, field: 'VmHWM' | 'Pss'): number {
  const text = readProc(pid, field === 'Pss' ? 'smaps_rollup' : 'status');
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(text)?.[1] ?? 0) / 1024;
}

/** A zombie counts as ended: reaping it is up to its parent. */
export function isAlive(pid: number): boolean {
  return /^State:\s+[^Z\s]/m.test(readProc(pid, 'status'));
}

/** User and system time so far, without that of its children. Linux counts it in hundredths of a second. */
export function cpuSecondsOf(pid: number): number {
  const fields = readProc(pid, 'stat')
    .replace(/^.*\) /s, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}
