import assert from 'node:assert/strict';
import { test } from 'node:test';
import { UserError } from '../../../../shared/errors.js';
import { Metrics } from '../../../../shared/metrics/metrics.js';

async function assertHas(metrics: Metrics, expected: string[]): Promise<void> {
  const lines = (await metrics.render()).split('\n');
  assert.deepEqual(
    expected.filter((line) => !lines.includes(line)),
    [],
  );
}

test("the Ansible Operator's series, and ours", async () => {
  const metrics = new Metrics('1.2.3');
  const watch = { group: 'a.b', version: 'v1', kind: 'Widget' };
  for (const outcome of ['succeeded', 'succeeded', 'failed'])
    metrics.runFinished(watch, { outcome, cause: 'created', seconds: 2 });
  metrics.queueDepth(watch, 4);
  metrics.runsActive(watch, 1);
  metrics.queueWait(watch, 3);
  metrics.answered(204, 'failed');
  metrics.busy(watch, 'instance');
  await assertHas(metrics, [
    'ansible_operator_build_info{commit="unknown",version="1.2.3"} 1',
    'ansible_operator_reconciles_count{GVK="a.b/v1, Kind=Widget"} 3',
    'ansible_operator_reconcile_result{GVK="a.b/v1, Kind=Widget",result="succeeded"} 2',
    'controller_runtime_reconcile_total{controller="widget-v1-controller",result="error"} 1',
    'workqueue_depth{controller="widget-v1-controller",name="widget-v1-controller"} 4',
    'soloist_runs_total{group="a.b",kind="Widget",outcome="failed",cause="created"} 1',
    'soloist_runs_active{group="a.b",kind="Widget"} 1',
    'soloist_queue_wait_seconds_sum{group="a.b",kind="Widget"} 3',
    'soloist_answers_total{status="204",outcome="failed"} 1',
    'soloist_busy_total{group="a.b",kind="Widget",why="instance"} 1',
  ]);
});

test("a playbook's metrics", async () => {
  const metrics = new Metrics('1');
  for (const body of [
    ...[{}, { increment: true, add: null }, { add: 2.5 }].map((counter) => ({ name: 'c', counter })),
    ...[{ set: 5 }, { increment: true }, { subtract: 2 }, { add: 7 }, { decrement: true }].map((gauge) => ({
      name: 'g',
      gauge,
    })),
    ...[{ set: 5 }, { set: 0 }].map((gauge) => ({ name: 'zero', gauge })),
    { name: 'h', description: 'two\nlines', histogram: { observe: 2 }, gauge: null },
    { name: 's', summary: { observe: 3 } },
  ]) {
    metrics.recordUserMetric(body);
  }
  await assertHas(metrics, [
    'c 3.5',
    'g 10',
    'zero 0',
    'h_bucket{le="2.5"} 1',
    '# HELP h two\\nlines',
    's_sum 3',
  ]);
  for (const body of [
    null,
    { name: 'x' },
    { name: 'x', counter: {}, gauge: {} },
    { name: 'c', gauge: {} },
    { name: 'c', counter: { add: -1 } },
    ...['a b', 'workqueue_depth', 'h_count', '__proto__'].map((name) => ({ name, counter: {} })),
  ]) {
    assert.throws(() => metrics.recordUserMetric(body), UserError, JSON.stringify(body));
  }
});

test("the count of playbooks' metrics is bounded", () => {
  const metrics = new Metrics('1');
  for (let count = 0; count < 1000; count += 1) metrics.recordUserMetric({ name: `m${count}`, counter: {} });
  assert.throws(() => metrics.recordUserMetric({ name: 'more', counter: {} }), /the limit/);
  assert.doesNotThrow(() => metrics.recordUserMetric({ name: 'm0', counter: { increment: true } }));
});
