// The cluster's own schemas and webhooks judge what `render` prints, in dry runs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { manifest } from '../harness/api.js';
import { AWKWARD, processOf, workloadsIn } from '../harness/rendered.js';
import { givenCluster } from './harness/cluster.js';
import { APPLY, Deployed } from './harness/deployed.js';

const cluster = await givenCluster();

const dryRun = (text: string) => cluster.kubectl([...APPLY, '--dry-run=server', '--output=json'], text);

test("Knative takes every object strictly and with no warning, and keeps users' text", async (t) => {
  const operator = await Deployed.prepare(cluster, t, {
    Widget: { concurrency: 1000, minScale: 3, maxScale: 3, timeout: '24h' },
    [`B${'ackup'.repeat(11)}`]: { execution: 'job' },
  });
  // In a dry run, Knative tries a Pod, whose account must really exist.
  await operator.api.create(manifest('ServiceAccount', 'mine'));
  const { text, objects, one } = operator.render([
    ...[
      '--env-from=secret/a',
      '--env-from=configmap/b',
      '--limits=cpu=1,memory=1Gi',
      '--image-pull-secret=c',
    ],
    ...['--service-account=mine', '--isolation=namespaces', '--seccomp-profile=a.json'],
    ...AWKWARD.map((value, index) => `--env=V${index}=${value}`),
  ]);
  const { items } = JSON.parse(await dryRun(text));
  assert.equal(items.length, objects.length);
  for (const workload of workloadsIn(items)) {
    const { env } = processOf(workload);
    assert.deepEqual(
      AWKWARD.map((_, index) => env[`V${index}`]),
      AWKWARD,
    );
  }

  const misspelt = one('Service');
  misspelt.spec.template.spec.timeoutSecond = 1;
  await assert.rejects(dryRun(JSON.stringify(misspelt)), /timeoutSecond"/);
});
