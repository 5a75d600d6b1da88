import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Scope, TestCluster } from '../harness/index.js';
import { inParallel, median, memoryOfAll, seconds, type Row } from './measures.js';
import { WEBAPP, Workload } from './workload.js';

const SETTLE_MS = 3000;

export async function memory(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  // The workload, and then a wait, so that runs are measured with all that they have loaded.
  const tasks = `${readFileSync('test/bench/webapp/roles/webapp/tasks/main.yml', 'utf8')}
- {name: Hold, kubernetes.core.k8s_info: {kind: ConfigMap, name: never, namespace: "{{ ns }}", wait: true, wait_timeout: 600}, when: hold is defined}
`;
  const workload = await Workload.create(cluster, scope, {
    ...WEBAPP,
    files: { 'roles/webapp/tasks/main.yml': tasks },
  });
  const soloist = await workload.operator.start([
    'run',
    '--max-concurrent-reconciles=8',
    '--graceful-shutdown-timeout=0',
  ]);
  const measure = () => sleep(SETTLE_MS).then(() => memoryOfAll(soloist.pid));
  for (const name of ['a', 'b', 'c']) await workload.reconcile(name);
  const idle = await measure();
  const holding = async (from: number, to: number) => {
    for (let index = from; index < to; index++)
      await workload.operator.create(`held${index}`, { hold: true });
    await soloist.until(
      () =>
        soloist.logs.filter(({ task, name }: any) => task?.endsWith('Hold') && name.startsWith('held'))
          .length === to,
    );
    return measure();
  };
  const one = await holding(0, 1);
  const each = ((await holding(1, 5)) - one) / 4;
  return [
    { measure: 'memory when idle', figure: `${idle.toFixed(0)} MiB`, target: '200 MiB', met: idle <= 200 },
    {
      measure: 'memory for each further run',
      figure: `${each.toFixed(0)} MiB`,
      target: '50 MiB',
      met: each <= 50,
    },
  ];
}

/** The same ten resources run again and again, so that only the number of runs grows. */
export async function endurance(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  const workload = await Workload.create(cluster, scope);
  const { operator } = workload;
  const soloist = await operator.start();
  let runs = 10;
  await inParallel(runs, 2, (index) => workload.reconcile(`w${index}`));
  await soloist.runs(runs);
  const rerun = async (count: number) => {
    await inParallel(count, count, (index) =>
      operator.patch(`w${index}`, { metadata: { annotations: { 'soloist.dev/run-now': `${runs}` } } }),
    );
    await soloist.runs((runs += count));
  };
  const sampleAt = async (total: number) => {
    while (runs < total - 20) await rerun(10);
    while (runs < total) await rerun(1);
    await sleep(SETTLE_MS);
    return {
      ms: median(
        soloist
          .finished()
          .slice(-20)
          .map(({ durationMs }: any) => durationMs),
      ),
      mib: memoryOfAll(soloist.pid),
    };
  };
  const [early, late] = [await sampleAt(100), await sampleAt(2000)];
  assert.ok(soloist.finished().every(({ outcome }) => outcome === 'succeeded'));
  const row = (measure: string, ratio: number, figure: string) => ({
    measure,
    figure: `${figure}: ${((ratio - 1) * 100).toFixed(0)}%`,
    target: '+10%',
    met: ratio <= 1.1,
  });
  return [
    row(
      'time of run 2,000 against run 100',
      late.ms / early.ms,
      `${seconds(late.ms)} against ${seconds(early.ms)}`,
    ),
    row(
      'memory after them',
      late.mib / early.mib,
      `${late.mib.toFixed(0)} against ${early.mib.toFixed(0)} MiB`,
    ),
  ];
}
