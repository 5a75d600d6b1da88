import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { concluded, started } from '../../functions/reconcile/run/next-record.js';
import { Ledger } from '../../functions/reconcile/children/ledger.js';
import { viewOf } from '../../shared/due/resource-view.js';
import { connect } from '../../shared/kube/connect.js';
import { identityOf } from '../../shared/kube/objects.js';
import { LeaseStore } from '../../shared/records/lease-store.js';
import { loadWatches } from '../../shared/watches/load.js';
import {
  eventFor,
  manifest,
  sendEvent,
  type Operator,
  type Scope,
  type TestCluster,
} from '../harness/index.js';
import { cpuSecondsOf, memoryOf } from '../harness/processes.js';
import { inParallel, median, seconds, type Row } from './measures.js';

const AT_REST_MS = 40_000;
const CHILDREN = [
  ['ConfigMap', 'a'],
  ['ConfigMap', 'b'],
  ['ConfigMap', 'c'],
  ['Secret', 'd'],
  ['ServiceAccount', 'e'],
] as const;

/** Makes resources, children and records as runs would leave them, by the product's own code but without Ansible. */
async function settle(
  operator: Operator,
  revision: string,
  from: number,
  to: number,
  children: readonly (readonly [string, string])[] = CHILDREN,
) {
  const { kube, transport } = connect({ kubeconfig: operator.cluster.kubeconfig, env: {} });
  const store = new LeaseStore(kube, operator.namespace, operator.name);
  const judged = {
    watch: loadWatches('watches.yaml', { cwd: operator.dir, env: {} }).watches[0]!,
    periodMs: 0,
    hasStatus: true,
  };
  await inParallel(to - from, 16, async (index) => {
    const resource = await operator.create(`w${from + index}`, { size: 1 });
    const {
      apiVersion,
      kind,
      metadata: { name, uid },
    } = resource;
    const ledger = new Ledger({ ...identityOf(resource), uid, plural: 'widgets' }, judged, [], {
      resource,
      children: [],
    });
    for (const [childKind, suffix] of children) {
      const sent = { labels: { app: name }, ownerReferences: [{ apiVersion, kind, name, uid }] };
      const content = childKind === 'ServiceAccount' ? {} : { data: { key: btoa('value'.repeat(40)) } };
      const after = await operator.api.create(
        manifest(childKind, `${name}-${suffix}`, { metadata: sent, ...content }),
      );
      ledger.wrote({
        address: { ...identityOf(after), plural: `${childKind.toLowerCase()}s` },
        after,
        sent,
      });
    }
    const now = Date.now();
    const begun = started(undefined, {
      resource: identityOf(resource),
      view: viewOf(resource, judged),
      revision,
      run: { id: name, startedAt: now, cause: 'first run' },
      isChange: true,
    });
    await store.write(
      undefined,
      concluded(begun, {
        now,
        eventKey: name,
        parts: ledger.parts,
        children: ledger.children(true),
        jitter: 0,
      }),
    );
  });
  await transport.close();
}

/** Start-up ends when the source reports a child that went missing, and has begun to watch every kind. */
async function measure(operator: Operator, missing: string) {
  await operator.api.delete('ConfigMap', `${missing}-c`);
  const before = operator.witness.calls('sink').length;
  const start = Date.now();
  const source = await operator.start(['source', '--leader-elect', '--sink', `${operator.witness.url}/sink`]);
  await operator.witness.call('sink', before + 1);
  await operator.delete(missing);
  await sleep(10_000);
  const restFrom = new Date().toISOString();
  await sleep(AT_REST_MS);
  const mib = memoryOf(source.pid, 'VmHWM');
  const requests = (await operator.audit()).filter(
    ({ requestReceivedTimestamp: at }) => Date.parse(at) > start,
  );
  await source.stop();
  assert.deepEqual(
    new Set(
      operator.witness
        .calls('sink')
        .slice(before)
        .map(({ body }) => body.name),
    ),
    new Set([missing]),
  );

  const lastList = requests.findLast(({ verb }) => verb === 'list')!;
  const others = requests.filter(
    ({ verb, objectRef, requestReceivedTimestamp: at }) =>
      at > restFrom && verb !== 'watch' && objectRef?.name !== operator.name,
  );
  return {
    ms: Math.max(Date.parse(lastList.stageTimestamp), operator.witness.calls('sink')[before]!.at) - start,
    mib,
    others: others.length,
  };
}

async function revisionOf(operator: Operator): Promise<string> {
  const instance = await operator.start(['serve']);
  await operator.create('real');
  await sendEvent(instance.url, eventFor(operator, 'real'));
  await instance.stop();
  return (await operator.records())[0]!.record.revision;
}

/** The CPU time that a source takes to start on three resources, up to its event for a child that went missing. */
async function startUpCpu(cluster: TestCluster, scope: Scope, childrenEach: number): Promise<number> {
  const operator = await cluster.operator(scope);
  const children = Array.from({ length: childrenEach }, (_, index) => ['ConfigMap', `${index}`] as const);
  await settle(operator, await revisionOf(operator), 0, 3, children);
  await operator.api.delete('ConfigMap', 'w2-0');
  const times: number[] = [];
  for (let turn = 0; turn < 5; turn++) {
    const before = operator.witness.calls('sink').length;
    const env = { WATCH_NAMESPACE: operator.namespace };
    const source = await operator.start(['source', '--sink', `${operator.witness.url}/sink`], { env });
    await operator.witness.call('sink', before + 1);
    await sleep(1000);
    times.push(cpuSecondsOf(source.pid));
    await source.stop();
  }
  return median(times);
}

export async function manyChildren(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  const [few, many] = [await startUpCpu(cluster, scope, 90), await startUpCpu(cluster, scope, 900)];
  const figure = `${few.toFixed(2)} and ${many.toFixed(2)} s: ${(many / few).toFixed(1)} times`;
  return [
    {
      measure: 'source start-up CPU, 90 and 900 children each',
      figure,
      target: 'at most 5 times',
      met: many <= 5 * few,
    },
  ];
}

export async function source(
  cluster: TestCluster & { control: { stopControllers(): Promise<void> } },
  scope: Scope,
): Promise<Row[]> {
  const operator = await cluster.operator(scope);
  // They would spend minutes on these objects, and change none.
  await cluster.control.stopControllers();
  const revision = await revisionOf(operator);
  await settle(operator, revision, 0, 1000);
  const small = await measure(operator, 'w0');
  await settle(operator, revision, 1000, 10_000);
  const large = await measure(operator, 'w1');
  const others = small.others + large.others;
  return [
    {
      measure: 'source start-up, 1,000 and 10,000 resources',
      figure: `${seconds(small.ms)} and ${seconds(large.ms)}`,
      target: 'at most 10 times',
      met: large.ms <= 10 * small.ms,
    },
    {
      measure: 'source peak memory, likewise',
      figure: `${small.mib.toFixed(0)} and ${large.mib.toFixed(0)} MiB`,
      target: '400 MiB',
      met: large.mib < Math.min(400, 10 * small.mib),
    },
    {
      measure: 'requests at rest, but watches and renewals',
      figure: `${others}`,
      target: 'none',
      met: others === 0,
    },
  ];
}
