// What an operator shows of itself: printed values, run logs and metrics.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import type { Soloist } from './soloist.js';

/** A task, on one line, that prints a Jinja expression as JSON. Unlike `tell` it starts no process. Up to 4 KB. */
export function show(topic: string, expression: string): string {
  const message = JSON.stringify(`={{ (${expression}) | to_json }}`);
  return `- {name: "Show ${topic}", ansible.builtin.debug: {msg: ${message}}}`;
}

/** The JSON that `show` has printed so far, for one resource or for all. */
export function shownText(soloist: Soloist, topic: string, name?: string): string[] {
  return soloist.logs
    .filter((line) => line.msg === 'task ok' && line.task.endsWith(`Show ${topic}`))
    .filter((line) => name === undefined || line.name === name)
    .map((line) => line.message.slice(1));
}

export function shown(soloist: Soloist, topic: string, name?: string): any[] {
  return shownText(soloist, topic, name).map((text) => JSON.parse(text));
}

/** Waits for `count` runs, and throws the error of the first one that did not succeed. */
export async function succeeded(soloist: Soloist, count = 1, name?: string): Promise<void> {
  const failed = () => soloist.finished(name).find(({ outcome }) => outcome !== 'succeeded');
  await soloist.until(
    () => failed() !== undefined || soloist.finished(name).length >= count,
    `${count} runs`,
  );
  if (failed()) throw new Error(`The run of ${failed()!.name} ${failed()!.outcome}: ${failed()!.error}`);
}

/** The messages logged as warnings or errors. */
export function complaints(soloist: Soloist): string[] {
  return soloist.logs.filter(({ level }) => ['warn', 'error'].includes(level)).map(({ msg }) => msg);
}

/** The texts of a resource's logs under `--run-logs-dir`, oldest first. */
export function runLogsOf(dir: string, name: string): string[] {
  return readdirSync(dir)
    .map((folder) => join(dir, folder))
    .filter((folder) => existsSync(join(folder, 'resource.json')))
    .filter((folder) => JSON.parse(readFileSync(join(folder, 'resource.json'), 'utf8')).name === name)
    .flatMap((folder) => readdirSync(folder).map((file) => join(folder, file)))
    .filter((path) => path.endsWith('.log'))
    .sort()
    .map((path) => readFileSync(path, 'utf8'));
}

export async function metricsAt(port: number): Promise<string> {
  return (await request(`http://127.0.0.1:${port}/metrics`, { reset: true })).body.text();
}
