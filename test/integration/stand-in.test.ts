import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startStandIn } from '../../infra/local/stand-in/stand-in.js';
import { eventually, ownCluster } from '../harness/index.js';

const cluster = await ownCluster();
const { kubectl } = cluster;

const containers = [{ name: 'main', image: 'none' }];
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

function workload(kind: string, spec: object = {}) {
  const labels = { app: kind };
  const template = {
    metadata: { labels },
    spec: { containers, initContainers: [{ name: 'first', image: 'none' }] },
  };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name: kind.toLowerCase(), labels },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

const create = (...items: object[]) =>
  kubectl(['create', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
const get = (what: string, path: string) => kubectl(['get', what, `-o=jsonpath={${path}}`]);
const reaches = (what: string, path: string, value: string) =>
  eventually(async () => assert.equal(await get(what, path), value, what));

test('workloads become available, roll out and go, while the stand-in runs', async (t) => {
  const warnings: string[] = [];
  const start = async () => {
    const standIn = await startStandIn(cluster.control, {
      path: cluster.path,
      warn: (text) => warnings.push(text),
    });
    t.after(() => standIn.stop());
    return standIn;
  };
  const first = await start();
  await create(
    workload('Deployment', { replicas: 2 }),
    workload('StatefulSet', {
      replicas: 2,
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
    }),
    workload('DaemonSet'),
    {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'job' },
      spec: { completions: 2, template: { spec: { containers, restartPolicy: 'Never' } } },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'web' },
      spec: { selector: { app: 'DaemonSet' }, ports: [{ port: 80 }] },
    },
  );
  await reaches('deployment/deployment', '.status.availableReplicas', '2');
  await reaches('statefulset/statefulset', '.status.availableReplicas', '2');
  await reaches('daemonset/daemonset', '.status.numberAvailable', '1');
  await reaches('job/job', '.status.conditions[?(@.type=="Complete")].status', 'True');
  await reaches('endpoints/web', '.subsets[*].addresses[*].nodeName', 'stand-in');
  await reaches('pvc,pv', '.items[*].status.phase', 'Bound Bound Bound Bound');

  await first.stop();
  await create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'late' }, spec: { containers } });
  await kubectl(['set', 'image', 'deployment,statefulset,daemonset', '--all', 'main=other']);
  assert.equal(await get('pod/late', '.status.phase'), 'Pending');

  await start();
  await reaches('pod/late', '.status.conditions[?(@.type=="Ready")].status', 'True');
  await kubectl(['rollout', 'status', '--timeout=2m', 'deployment,statefulset,daemonset']);
  await kubectl(['delete', '--timeout=2m', 'deployment,statefulset,daemonset,job', '--all']);
  await kubectl(['delete', '--timeout=2m', 'pod,pvc', '--all']);
  await reaches('pod,pvc,pv', '.items[*].metadata.name', '');
  assert.deepEqual(warnings, []);
});
