/** `npm test [-- FILTER...]`: the linters and the test files, a few at a time, on one shared cluster. */
import { availableParallelism } from 'node:os';
import { delimiter, join } from 'node:path';
import { LocalCluster } from '../../../infra/local/cluster.js';
import { UserError } from '../../../shared/errors.js';
import { addressOf } from '../cluster.js';
import { lintersPath, ROOT, testPath, type Core } from '../tools.js';
import { compile } from './compile.js';
import { execute, type Result } from './execute.js';
import { plan, type Job } from './jobs.js';
import { fillStartUpCache } from './start-up-cache.js';

async function main(filters: string[]): Promise<number> {
  const jobs = plan(filters);
  if (jobs.length === 0)
    throw new UserError(`No test file or linter has ${filters.join(' or ')} in its name.`);
  await compile([...new Set(jobs.flatMap(({ file }) => file ?? []))]);
  const paths = new Map<Job, string>();
  for (const job of jobs) paths.set(job, await pathFor(job));

  const cores = new Set(jobs.filter(({ type }) => type === 'cluster').map(({ core }) => core));
  const cluster = cores.size > 0 ? await prepareFor(cores) : undefined;
  const env = { ...process.env, SOLOIST_TEST_CLUSTER: cluster && JSON.stringify(addressOf(cluster)) };
  try {
    return summarize(
      await runAll(jobs, (job) =>
        execute(job, { ...env, PATH: paths.get(job), SOLOIST_TEST_CORE: job.core }),
      ),
    );
  } finally {
    await cluster?.stop();
  }
}

/** The shared cluster. The cache is filled while it starts. */
async function prepareFor(cores: Set<Core>): Promise<LocalCluster> {
  const path = await testPath('newest');
  const [cluster] = await Promise.all([LocalCluster.start({ path, audit: true }), fillStartUpCache(cores)]);
  return cluster;
}

async function pathFor({ type, core }: Job): Promise<string> {
  if (type === 'cluster') return testPath(core);
  const own = type === 'lint' ? [join(ROOT, 'node_modules/.bin'), await lintersPath()] : [];
  return [...own, process.env.PATH].join(delimiter);
}

async function runAll(jobs: Job[], start: (job: Job) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  const run = async (job: Job) => {
    const result = await start(job);
    results.push(result);
    console.log(`${line(result)}  [${results.length}/${jobs.length}]`);
    if (result.failed > 0) console.log(result.output.replaceAll(/^/gm, '    '));
  };
  const queue = jobs.filter(({ idle }) => !idle);
  const slot = async () => {
    for (let job = queue.shift(); job; job = queue.shift()) await run(job);
  };
  // Tests spend much of their time waiting, so there are more slots than CPUs.
  const slots = Number(process.env.SOLOIST_TEST_SLOTS) || Math.min(availableParallelism() * 3, 12);
  await Promise.all([...jobs.filter(({ idle }) => idle).map(run), ...Array.from({ length: slots }, slot)]);
  return results;
}

function line({ name, passed, failed, seconds }: Result): string {
  const counts = `${passed} of ${passed + failed}`;
  return `${failed ? 'FAIL' : 'ok  '} ${seconds.toFixed(1).padStart(6)} s  ${name}: ${counts}`;
}

function summarize(results: Result[]): number {
  const sum = (key: 'passed' | 'failed') => results.reduce((total, result) => total + result[key], 0);
  console.log(`\nFinished in ${Math.round(process.uptime())} s.`);
  for (const result of results.filter(({ failed }) => failed > 0)) console.log(line(result));
  console.log(`${sum('passed')} passed, ${sum('failed')} failed`);
  return sum('failed') > 0 ? 1 : 0;
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}
