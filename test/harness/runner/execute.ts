import { stripVTControlCharacters } from 'node:util';
import { spawnTethered } from '../../../infra/local/tether.js';
import { ROOT } from '../tools.js';
import type { Job } from './jobs.js';

const TIMEOUT_MS = 20 * 60_000;

export interface Result {
  name: string;
  passed: number;
  failed: number;
  skipped: number;
  seconds: number;
  output: string;
}

export async function execute({ name, type, command }: Job, env: NodeJS.ProcessEnv): Promise<Result> {
  const start = performance.now();
  const job = await spawnTethered(command[0]!, command.slice(1), {
    cwd: ROOT,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [job.child.stdout!, job.child.stderr!]) {
    stream.setEncoding('utf8').on('data', (text: string) => (output += text));
  }
  const timer = setTimeout(() => {
    output += `\nKilled after ${TIMEOUT_MS / 60_000} minutes.\n`;
    void job.kill();
  }, TIMEOUT_MS);
  const succeeded = (await job.exited) === 0;
  clearTimeout(timer);
  const counts =
    type === 'lint' ? { passed: +succeeded, failed: +!succeeded, skipped: 0 } : tally(output, succeeded);
  return { name, ...counts, seconds: (performance.now() - start) / 1000, output };
}

/** A file that crashes, or that holds no test, counts as one failure. */
function tally(output: string, succeeded: boolean) {
  const plain = stripVTControlCharacters(output);
  const count = (what: string) => Number(new RegExp(`^ℹ ${what} (\\d+)$`, 'm').exec(plain)?.[1] ?? 0);
  const broken = !succeeded || count('tests') === 0;
  return {
    passed: count('pass'),
    failed: Math.max(count('fail') + count('cancelled'), +broken),
    skipped: count('skipped') + count('todo'),
  };
}
