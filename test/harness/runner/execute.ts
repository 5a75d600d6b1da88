import { spawnTethered } from '../../../infra/local/tether.js';
import { ROOT } from '../tools.js';
import { countsIn, type Counts } from './counts.js';
import type { Job } from './jobs.js';

/** Only for a file that hangs. The longest start first, and share the CPUs for most of the run. */
const TIMEOUT_MS = 45 * 60_000;

export interface Result extends Counts {
  name: string;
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
  let [stdout, stderr] = ['', ''];
  job.child.stdout!.setEncoding('utf8').on('data', (text: string) => (stdout += text));
  job.child.stderr!.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  // The time-out of node:test would end only the test. This one ends its whole process group.
  const timer = setTimeout(() => {
    stderr += `\nKilled after ${TIMEOUT_MS / 60_000} minutes.\n`;
    void job.kill();
  }, TIMEOUT_MS);
  const code = await job.exited;
  clearTimeout(timer);
  const seconds = (performance.now() - start) / 1000;
  const { fault = '', ...counts } =
    type === 'lint' ? { passed: +(code === 0), failed: +(code !== 0) } : countsIn(stdout, code);
  return { name, ...counts, seconds, output: stdout + stderr + fault };
}
