import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { serveUserMetrics } from '../../infra/operator/probes.js';
import { Metrics } from '../../shared/metrics/metrics.js';
import { crd, eventually, manifest, playbook, ROOT, sharedCluster } from '../harness/index.js';
import { thriftyStockPath } from '../harness/stock-path.js';
import { scratch } from '../unit/scratch.js';

const cluster = await sharedCluster();

/** The file runs on both cores at once, on one cluster. */
const NAMESPACE = `util-${randomBytes(4).toString('hex')}`;
const GROUP = `${NAMESPACE}.example.com`;

const TASKS = `
  - k8s_status:
      <<: &widget {api_version: ${GROUP}/v1, kind: widgets, namespace: ${NAMESPACE}, name: w}
      status: {phase: up, nodes: [a, b]}
      conditions: [{type: Ready, status: "True", reason: Up, lastTransitionTime: "2030-01-01T00:00:00Z"}]
    register: first
  - k8s_status:
      <<: *widget
      status: {nodes: [a]}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2031-01-01T00:00:00Z"}]
    register: same
  - k8s_status: {<<: *widget, status: {nodes: [a]}, replace_lists: true}
  - k8s_status: {<<: *widget, name: r, status: {only: this}, force: true}
  - k8s_status: {<<: *widget, name: gone, status: {a: b}}
    register: gone
    ignore_errors: true
  - k8s_event:
      namespace: ${NAMESPACE}
      name: seen
      reason: Seen
      message: hello
      involvedObject: {apiVersion: ${GROUP}/v1, kind: Widget, namespace: ${NAMESPACE}, name: w}
    loop: [1, 2]
  - k8s_event: {namespace: ${NAMESPACE}, name: stamped, reason: Seen, message: hello, appendTimestamp: true}
  - requeue_after: {time: "{{ item }}"}
    loop: [1m30s, soon]
    register: delays
    ignore_errors: true
  - osdk_metric: {name: made, description: d, address: "{{ address }}", counter: {add: "{{ item }}"}}
    loop: [2, -1]
    register: counts
    ignore_errors: true
  - assert:
      that:
        - first is changed and first.result.status.phase == 'up'
        - same is not changed
        - gone is failed and gone.error.status == 404
        - delays.results[0].period == '1m30s' and delays.results[1] is failed
        - counts.results[0] is changed and counts.results[1].status_code == 400
`;

test('our operator_sdk.util modules work under plain ansible-playbook', async (t) => {
  const api = cluster.api.in(NAMESPACE);
  const kind = { apiVersion: `${GROUP}/v1`, kind: 'Widget' };
  await api.create(manifest('Namespace', NAMESPACE));
  await api.create(crd(GROUP, 'Widget'));
  const widget = await eventually(() => api.create(manifest(kind, 'w')));
  await api.create(manifest(kind, 'r'));
  const theirs = { type: 'Theirs', status: 'False' };
  for (const name of ['w', 'r'])
    await api.patch(kind, `${name}/status`, { status: { kept: 1, conditions: [theirs] } });
  const metrics = new Metrics('1');
  const server = await serveUserMetrics(metrics, { info: assert.fail }, 0);
  t.after(server.close);

  const cwd = scratch(t, { 'site.yml': playbook(TASKS) });
  const env = {
    PATH: cluster.path,
    HOME: cwd,
    LANG: 'C.UTF-8',
    K8S_AUTH_KUBECONFIG: cluster.kubeconfig,
    ANSIBLE_PIPELINING: 'true',
    ...(await thriftyStockPath()),
    PYTHONDONTWRITEBYTECODE: '1',
    ANSIBLE_COLLECTIONS_PATH: join(ROOT, 'functions/reconcile/ansible/collections'),
  };
  const args = ['site.yml', '-e', `address=http://127.0.0.1:${server.port}/metrics`];
  await promisify(execFile)('ansible-playbook', args, { cwd, env }).catch((error) =>
    assert.fail(error.stdout + error.stderr),
  );

  const ready = { type: 'Ready', status: 'True', reason: 'Up', lastTransitionTime: '2030-01-01T00:00:00Z' };
  assert.deepEqual((await api.get(kind, 'w')).status, {
    kept: 1,
    phase: 'up',
    nodes: ['a'],
    conditions: [theirs, ready],
  });
  assert.deepEqual((await api.get(kind, 'r')).status, { only: 'this' });
  const [seen, stamped] = await api.list('Event');
  assert.deepEqual([seen.count, seen.involvedObject.uid], [2, widget.metadata.uid]);
  assert.match(stamped.metadata.name, /^stamped\.[\da-f]+$/);
  assert.match(await metrics.render(), /^made 2$/m);
});
