import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Scope, TestCluster } from '../harness/index.js';
import { succeeded } from '../harness/shown.js';
import { inParallel, median, memoryOfAll, seconds, type Row } from './measures.js';
import { WEBAPP, Workload } from './workload.js';

const SETTLE_MS = 3000;
const TIMED_RUNS = 31;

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
    { measure: 'memory when idle', figure: `${idle.toFixed(0)} MiB`, target: '140 MiB', met: idle <= 140 },
    {
      measure: 'memory for each further run',
      figure: `${each.toFixed(0)} MiB`,
      target: '30 MiB',
      met: each <= 30,
    },
  ];
}

/** An operator whose ten resources run again and again, so that only the number of runs grows. */
async function rerunning(cluster: TestCluster, scope: Scope) {
  const workload = await Workload.create(cluster, scope);
  const { operator } = workload;
  const soloist = await operator.start(['run'], { env: { WATCH_NAMESPACE: operator.namespace } });
  let runs = 10;
  await inParallel(runs, 2, (index) => workload.reconcile(`w${index}`));
  await soloist.runs(runs);
  const rerun = async (count: number) => {
    await inParallel(count, count, (index) =>
      operator.patch(`w${index}`, { metadata: { annotations: { 'soloist.dev/run-now': `${runs}` } } }),
    );
    await succeeded(soloist, (runs += count));
  };
  return {
    rerun,
    async memoryAfter(total: number) {
      while (runs < total) await rerun(10);
      await sleep(SETTLE_MS);
      return memoryOfAll(soloist.pid);
    },
    latestMs: () =>
      median(
        soloist
          .finished()
          .slice(-TIMED_RUNS)
          .map(({ durationMs }) => durationMs),
      ),
  };
}

export async function endurance(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  const old = await rerunning(cluster, scope);
  const [earlyMib, lateMib] = [await old.memoryAfter(100), await old.memoryAfter(2000)];
  // A machine's speed drifts over so many minutes, so the old instance takes turns with a young one.
  const young = await rerunning(cluster, scope);
  await young.memoryAfter(100);
  for (let turn = 0; turn < TIMED_RUNS; turn++) for (const one of [old, young]) await one.rerun(1);
  const row = (measure: string, late: number, early: number, text: (value: number) => string) => ({
    measure,
    figure: `${text(late)} against ${text(early)}: ${((late / early - 1) * 100).toFixed(0)}%`,
    target: '+10%',
    met: late / early <= 1.1,
  });
  return [
    row('time of a run after 2,000 against after 100', old.latestMs(), young.latestMs(), seconds),
    row('memory, likewise', lateMib, earlyMib, (mib) => `${mib.toFixed(0)} MiB`),
  ];
}
