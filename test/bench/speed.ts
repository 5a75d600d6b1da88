import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventFor, sendEvent, type Scope, type TestCluster } from '../harness/index.js';
import { replayFloor } from './floor.js';
import {
  atLeast,
  faster,
  inParallel,
  inTurns,
  median,
  medianOf,
  seconds,
  shareOfPlain,
  timed,
  type Row,
} from './measures.js';
import { Workload } from './workload.js';

/** Between timed runs, so that none pays for the controllers' work on the one before. */
const PAUSE_MS = 300;

async function sideBySide(workload: Workload, prefix: string, env = {}) {
  const soloist = await workload.operator.start(['run'], { env });
  const { theirs: plain, ours } = await inTurns(
    5,
    (index) => workload.plain(`${prefix}-plain${index}`, env),
    (index) => sleep(PAUSE_MS).then(() => workload.reconcile(`${prefix}-${index}`)),
    5,
  );
  await soloist.stop();
  return { plain, ours, runs: soloist.finished().slice(1) as any[] };
}

export async function latency(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  const workload = await Workload.create(cluster, scope);
  const { plain, ours, runs } = await sideBySide(workload, 'facts');
  const explicit = await sideBySide(await Workload.create(cluster, scope), 'explicit', {
    ANSIBLE_GATHERING: 'explicit',
  });
  const floor = await replayFloor(workload);
  const phases = Object.keys(runs[0].phases).map(
    (phase) => [phase, median(runs.map((run) => run.phases[phase]))] as const,
  );
  const whole = median(runs.map(({ durationMs }) => durationMs));
  const cold = await inTurns(
    3,
    (index) => workload.plain(`cold-plain${index}`),
    (index) => sleep(PAUSE_MS).then(() => coldStart(workload, `cold${index}`)),
  );
  return [
    faster('from creation to Successful', ours, plain, 22),
    faster('  the same, gathering no facts', explicit.ours, explicit.plain),
    { measure: `  floor: its ${floor.count} API requests alone`, figure: seconds(floor.ms) },
    ...phases.map(([phase, ms]) => ({ measure: `  phase: ${phase}`, figure: seconds(ms) })),
    {
      measure: '  lock, conditions, proxy and record',
      figure: seconds(whole - phases.reduce((sum, [, ms]) => sum + ms, 0)),
    },
    {
      measure: '  tasks on the fast and the stock path',
      figure: `${runs[0].tasks.fast} and ${runs[0].tasks.stock}`,
    },
    shareOfPlain('serve, from start to first success', cold.ours, cold.theirs),
  ];
}

async function coldStart({ operator }: Workload, name: string): Promise<number> {
  await operator.create(name);
  const start = performance.now();
  const soloist = await operator.spawn(['serve']);
  while (!soloist.logs.some(({ msg }) => msg === 'ready')) {
    assert.ok(performance.now() - start < 60_000, soloist.stderr);
    await sleep(5);
  }
  assert.equal((await sendEvent(soloist.url, eventFor(operator, name))).outcome, 'succeeded');
  const ms = performance.now() - start;
  await soloist.stop();
  return ms;
}

export async function burst(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  const workload = await Workload.create(cluster, scope);
  await workload.operator.start();
  await workload.reconcile('first');
  const four = (prefix: string) =>
    timed(() => inParallel(4, 2, (index) => workload.plain(`${prefix}${index}`)));
  const before = await four('before');
  const ours =
    50_000 / (await timed(() => inParallel(50, 50, (index) => workload.reconcile(`burst${index}`))));
  const plain = 8000 / (before + (await four('after')));
  const figure = `${ours.toFixed(2)} against ${plain.toFixed(2)}: ${(ours / plain).toFixed(1)} times more`;
  return [{ measure: 'resources a second, in a burst of 50', figure, ...atLeast(ours / plain, 20) }];
}

export async function longRole(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  // Each of 30 rounds is five tasks, the included one counted.
  const round = (index: number) => [
    { set_fact: { [`value${index}`]: `{{ ansible_operator_meta.name | upper }}-{{ ${index} * 7 }}` } },
    {
      template: {
        src: 'settings.j2',
        dest: `{{ lookup('env', 'TMPDIR') }}/{{ ansible_operator_meta.name }}-${index}.conf`,
        mode: '0600',
      },
      vars: { value: `{{ value${index} }}` },
    },
    { include_tasks: 'inner.yml', vars: { round: index } },
    { debug: { msg: `{{ value${index} }} {{ inner }}` } },
  ];
  const files = {
    'roles/long/tasks/main.yml': Array.from({ length: 30 }, (_, index) => round(index)).flat(),
    'roles/long/tasks/inner.yml': [{ set_fact: { inner: '{{ round + 1 }}' } }],
    'roles/long/templates/settings.j2':
      '{% for line in range(5) %}\nkey{{ line }} = {{ value }}\n{% endfor %}\n',
  };
  const workload = await Workload.create(cluster, scope, { watch: { role: 'long' }, files }, 'long');
  const plain = await workload.plain('plain');
  await workload.operator.start();
  return [
    faster('a role of 150 tasks', await medianOf(5, (index) => workload.reconcile(`long${index}`)), plain, 4),
  ];
}
