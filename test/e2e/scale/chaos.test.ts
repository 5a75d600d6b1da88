// SOLOIST_CHAOS_STEPS and SOLOIST_CHAOS_SEED make it longer, or different. The seed fixes what is done, not how it interleaves.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  conditionOf,
  eventually,
  ownCluster,
  playbook,
  type Operator,
  type Soloist,
} from '../../harness/index.js';
import { descendantsOf, processesOf } from '../../harness/processes.js';
import { pick, seeded, startRelay } from '../../harness/relay.js';
import { assertNoOverlap, spansOf, WITNESSED_TASKS } from '../../harness/run-witness.js';

const SEED = Number(process.env.SOLOIST_CHAOS_SEED ?? 7);
const STEPS = Number(process.env.SOLOIST_CHAOS_STEPS ?? 120);
const NAMES = Array.from({ length: 12 }, (_, index) => `r${index}`);

const FINALIZER = playbook(`
  - k8s:
      definition:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: "finalized-{{ lookup('vars', '_%NAMESPACE%_example_com_widget').metadata.uid }}"
          namespace: "{{ ansible_operator_meta.namespace }}"
          annotations: {soloist.dev/ownership: keep}
`);

test(`resources converge through ${STEPS} steps of chaos, seed ${SEED}`, async (t) => {
  const cluster = await ownCluster(t);
  const operator = await cluster.operator(t, {
    tasks: WITNESSED_TASKS,
    watch: {
      finalizer: { name: 'example.com/chaos', playbook: 'finalizer.yml' },
      soloist: { concurrency: 2, maxScale: 3 },
    },
    files: { 'finalizer.yml': FINALIZER },
  });
  const random = seeded(SEED);
  // As a kubelet would: a process that starts while the API server is away is started again.
  const start = (args: string[]) => eventually(() => operator.start(args));
  const functions = await Promise.all([1, 2, 3].map(() => start(['serve'])));
  const relay = await startRelay(t, SEED, () => functions.map(({ url }) => url));
  let source = await start(['source', '--sink', relay.url]);
  const guarded = new Set<string>();
  const recovering: Promise<unknown>[] = [];

  const frozenFor = (ms: number, soloist: Soloist) => {
    soloist.signal('SIGSTOP');
    recovering.push(sleep(ms).then(() => soloist.signal('SIGCONT')));
  };
  const faults = [
    () => frozenFor(22_000, pick(random, functions)),
    async () => {
      const index = Math.floor(random() * functions.length);
      await functions[index]!.stop('SIGKILL');
      functions[index] = await start(['serve']);
    },
    () => killAnsible(functions, random),
    async () => {
      await source.stop('SIGKILL');
      source = await start(['source', '--sink', relay.url]);
    },
    async () => {
      await cluster.control.killApiServer();
      await cluster.control.restartApiServer();
    },
    () => frozenFor(4000, source),
    async () => {
      cluster.control.freezeApiServer();
      await sleep(3000);
      cluster.control.thawApiServer();
    },
    () => killAnsible(functions, random),
  ];

  for (let step = 1; step <= STEPS; step++) {
    const [name, action] = [pick(random, NAMES), random()];
    await eventually(() => useResource(operator, name, action, `v${step}`, guarded));
    await sleep(150 * random());
    if (step % 14 === 0) await faults[(step / 14 - 1) % faults.length]!();
  }
  await Promise.all(recovering);
  // Kubernetes' garbage collector misses an owner that a namesake replaced while its watch was broken, until it restarts.
  await cluster.control.restartControllers();

  await eventually(() => assertConverged(operator, guarded), { timeoutMs: 240_000 });
  assert.ok(guarded.size > 0);
  assertNoOverlap(await spansOf(operator));
  await Promise.all([source, ...functions].map((soloist) => soloist.stop()));
  await eventually(() => assert.deepEqual(processesOf(operator), []));
});

/** Creates it if it is missing; else edits it, deletes it, or damages its child. */
async function useResource(
  operator: Operator,
  name: string,
  action: number,
  value: string,
  guarded: Set<string>,
) {
  const resource = await operator.api.find(operator, name);
  if (!resource) await operator.create(name, { value });
  else if (action < 0.55) await operator.patch(name, { spec: { value } });
  else if (action < 0.8) {
    await operator.delete(name);
    if (resource.metadata.finalizers?.length) guarded.add(resource.metadata.uid);
  } else if (await operator.api.find('ConfigMap', name)) {
    await (action < 0.9
      ? operator.api.delete('ConfigMap', name)
      : operator.api.patch('ConfigMap', name, { data: { value: 'damaged' } }));
  }
}

/** Any of a function's processes: the warm parent, a spare, or a run. */
function killAnsible(functions: Soloist[], random: () => number) {
  for (const { pid } of functions) {
    const victim = pick(random, descendantsOf(pid));
    try {
      if (victim) process.kill(victim, 'SIGKILL');
    } catch {
      // It ended by itself.
    }
  }
}

async function assertConverged(operator: Operator, guarded: Set<string>) {
  const resources = await operator.api.list(operator);
  const configMaps = await operator.api.list('ConfigMap');
  assert.deepEqual(
    configMaps
      .filter(({ metadata }) => NAMES.includes(metadata.name))
      .map(({ metadata, data }) => [
        metadata.name,
        data.value,
        metadata.ownerReferences?.map(({ uid }) => uid),
      ]),
    resources.map(({ metadata, spec }) => [metadata.name, spec.value, [metadata.uid]]),
  );
  for (const resource of resources) {
    const { status, observedGeneration } = conditionOf(resource, 'Successful') ?? {};
    assert.deepEqual(
      [status, observedGeneration, resource.metadata.deletionTimestamp],
      ['True', resource.metadata.generation, undefined],
    );
  }
  for (const uid of guarded)
    assert.ok(
      configMaps.some(({ metadata }) => metadata.name === `finalized-${uid}`),
      `the finalizer of ${uid}`,
    );
  assert.deepEqual(
    (await operator.records())
      .map(({ lease, record }) => [record.uid, record.unfinished, lease.spec.holderIdentity])
      .sort(),
    resources.map(({ metadata }) => [metadata.uid, false, undefined]).sort(),
  );
}
