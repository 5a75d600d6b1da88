// Two sources and three functions keep 200 resources right while everything around them fails in turn. No two of
// their clocks agree, `prune` and `ready` are on, requests fail inside runs, and a new revision is rolled out.
// SOLOIST_CHAOS_STEPS and SOLOIST_CHAOS_RUNS make it longer, and SOLOIST_CHAOS_MINUTES limits the latter.
// SOLOIST_CHAOS_SEED fixes what is done, not how it interleaves.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  conditionOf,
  eventually,
  manifest,
  ownCluster,
  ownersOf,
  playbook,
  type Obj,
  type Operator,
  type Soloist,
} from '../../harness/index.js';
import { descendantsOf, processesOf } from '../../harness/processes.js';
import { pick, seeded, startRelay } from '../../harness/relay.js';
import { assertNoOverlap, spansOf, WITNESSED_TASKS } from '../../harness/run-witness.js';
import { CHILDREN_SETTINGS, CHILDREN_TASKS, ChildrenWitness } from './chaos-children.js';

const SEED = Number(process.env.SOLOIST_CHAOS_SEED ?? 7);
const STEPS = Number(process.env.SOLOIST_CHAOS_STEPS ?? 150);
const RUNS = Number(process.env.SOLOIST_CHAOS_RUNS ?? 0);
const UNTIL = Date.now() + Number(process.env.SOLOIST_CHAOS_MINUTES ?? Infinity) * 60_000;
const STEPS_PER_FAULT = RUNS > 0 ? 250 : 14;
const NAMES = Array.from({ length: 200 }, (_, index) => `r${index}`);
/** Half of the steps go to these, so that changes also meet runs, and deletions namesakes. */
const BUSY = NAMES.slice(0, 12);

/** Early, so that few resources run twice, and most faults meet the rollout. */
const UPGRADE_STEP = Math.min(STEPS, 30);
/** Sick resources and killed runs fail through no fault of the revision. */
const ROLLOUT = { steps: [2, '50%'], soak: '5s', timeout: '20s', maxFailures: NAMES.length };

/** Each process that starts gets the next of these. */
const SKEWS_MS = [30_000, -45_000, 0, -7000, 25_000];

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

test(`resources converge through chaos, seed ${SEED}`, async (t) => {
  const cluster = await ownCluster(t);
  const operator = await cluster.operator(t, {
    tasks: WITNESSED_TASKS + CHILDREN_TASKS,
    watch: {
      finalizer: { name: 'example.com/chaos', playbook: 'finalizer.yml' },
      soloist: { concurrency: 2, maxScale: 3, rollout: ROLLOUT, ...CHILDREN_SETTINGS },
    },
    files: { 'finalizer.yml': FINALIZER },
  });
  const random = seeded(SEED);
  const children = new ChildrenWitness(operator, BUSY);
  const faulty = await children.prepare(t, SEED);
  const everStarted: Soloist[] = [];
  let starts = 0;
  let release = 'first';
  // As a kubelet would: a process that starts while the API server is away is started again.
  const start = async (...args: string[]) => {
    const skew = `const{now}=Date;Date.now=()=>now()+${SKEWS_MS[starts++ % SKEWS_MS.length]}`;
    const env = {
      ANSIBLE_GATHERING: 'explicit',
      SOLOIST_REVISION: release,
      NODE_OPTIONS: `--use-openssl-ca --import=data:text/javascript,${skew}`,
    };
    const options = { env, ...(args[0] === 'serve' && { access: faulty }) };
    everStarted.push(
      await eventually(() => operator.start([...args, '--ansible-log-events=nothing'], options)),
    );
    return everStarted.at(-1)!;
  };
  const runs = () => everStarted.reduce((sum, soloist) => sum + soloist.finished().length, 0);
  const functions = await Promise.all([1, 2, 3].map(() => start('serve')));
  const relay = await startRelay(t, SEED, () => functions.map(({ url }) => url));
  const startSource = () => start('source', '--leader-elect', '--sink', relay.url);
  const sources = [await startSource(), await startSource()];
  const leader = () =>
    Math.max(
      0,
      sources.findIndex(
        ({ logs }) => logs.findLast(({ msg }) => /leader(ship)?$/.test(msg))?.msg === 'became leader',
      ),
    );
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
      functions[index] = await start('serve');
    },
    () => killAnsible(functions, random),
    async () => {
      const index = leader();
      await sources[index]!.stop('SIGKILL');
      sources[index] = await startSource();
    },
    async () => {
      await cluster.control.killApiServer();
      await cluster.control.restartApiServer();
    },
    () => throttle(operator, 3000),
    () => frozenFor(4000, sources[leader()]!),
    async () => {
      cluster.control.freezeApiServer();
      await sleep(3000);
      cluster.control.thawApiServer();
    },
    () => killAnsible(functions, random),
    () => frozenFor(20_000, sources[leader()]!),
  ];

  let runsBeforeUpgrade = 0;
  const upgrade = async () => {
    await eventually(() => runs() >= 8);
    release = 'second';
    await Promise.all([...sources, ...functions].map((soloist) => soloist.stop('SIGKILL')));
    runsBeforeUpgrade = runs();
    functions.splice(0, 3, ...(await Promise.all([1, 2, 3].map(() => start('serve')))));
    sources.splice(0, 2, await startSource(), await startSource());
    return operator.spawn(['rollout', 'status', '--expect', release]);
  };
  let gate: Soloist | undefined;

  for (const name of NAMES) await operator.create(name, children.specOf(name, 'first'));
  let [step, faulted, done] = [0, 0, 0];
  while (step++ < STEPS || (done < RUNS && Date.now() < UNTIL)) {
    const [name, action] = [pick(random, random() < (RUNS > 0 ? 0.1 : 0.5) ? BUSY : NAMES), random()];
    const spec = children.specOf(name, `v${step}`, step % 3 === 0);
    await eventually(() => useResource(operator, name, action, spec, guarded, children));
    await sleep((RUNS > 0 ? 60 : 150) * random());
    if (step === UPGRADE_STEP) gate = await upgrade();
    if (step % STEPS_PER_FAULT > 0) continue;
    await faults[faulted++ % faults.length]!();
    assertOwnedByNamesakes(await eventually(() => operator.api.list('ConfigMap')));
    for (const resource of await eventually(() => operator.api.list(operator))) children.saw(resource);
    done = runs();
    if (RUNS > 0) console.log(`${step} steps, ${faulted} faults, ${done} runs`);
  }
  await Promise.all(recovering);
  // Kubernetes' garbage collector misses an owner that a namesake replaced while its watch was broken, until it restarts.
  await cluster.control.restartControllers();
  await children.calm();

  await eventually(() => assertConverged(operator, guarded).then(() => children.assertAtRest()), {
    timeoutMs: 600_000,
  });
  assert.equal(await gate!.exit(), 0, gate!.stdout + gate!.stderr);
  const { stdout } = await operator.exec(['rollout', 'status', '-o', 'json']);
  const [{ completedRevision }] = JSON.parse(stdout).items;
  await eventually(
    async () =>
      (await operator.records()).every(
        ({ record }) => record.revision === completedRevision && !record.unfinished,
      ),
    { timeoutMs: 120_000 },
  );
  await eventually(() => children.assertAtRest());
  assert.ok(guarded.size > 0);
  const atRest = runs();
  await children.assertReadyFollowsChildren();
  await sleep(8000);
  assert.equal(runs(), atRest, 'nothing runs once all is right');
  // A step can cost two runs, as when a new resource's child is collected with its namesake. A fault costs the runs in hand.
  const most =
    NAMES.length + runsBeforeUpgrade + 2 * step + 12 * (faulted + 1) + BUSY.length + children.injected;
  assert.ok(atRest <= most, `${atRest} runs for ${step} steps`);
  const pruned = await children.assertNothingWrong();
  const throttled = (await cluster.audit('"code":429')).filter(({ user }) =>
    user.username.includes(operator.namespace),
  ).length;
  const spans = await spansOf(operator);
  assert.ok(spans.length >= NAMES.length);
  assertNoOverlap(spans);
  t.diagnostic(
    JSON.stringify({
      steps: step - 1,
      faults: faulted,
      runs: atRest,
      throttled,
      pruned,
      failedRequests: children.injected,
      judged: spans.length,
      events: relay.counts,
    }),
  );
  await Promise.all([...sources, ...functions].map((soloist) => soloist.stop()));
  await eventually(() => assert.deepEqual(processesOf(operator), []));
});

/** Creates it if it is missing; else edits it, deletes it, or damages its child. */
async function useResource(
  operator: Operator,
  name: string,
  action: number,
  spec: { value: string },
  guarded: Set<string>,
  children: ChildrenWitness,
) {
  const resource = await operator.api.find(operator, name);
  if (resource) children.saw(resource);
  // A step that is repeated after a broken answer may find its own edit.
  if (resource && action < 0.8 && resource.spec.value !== spec.value) children.dropping(resource);
  if (!resource) await operator.create(name, spec);
  else if (action < 0.55) await operator.patch(name, { spec });
  else if (action < 0.8) {
    await operator.delete(name);
    if (resource.metadata.finalizers?.length) guarded.add(resource.metadata.uid);
  } else if (await operator.api.find('ConfigMap', name)) {
    await (action < 0.9
      ? operator.api.delete('ConfigMap', name)
      : operator.api.patch('ConfigMap', name, { data: { value: 'damaged' } }));
  }
}

/** Has the API server's own priority and fairness answer 429 to the operator's account, for `ms`. */
async function throttle({ api, name, namespace }: Operator, ms: number) {
  const [level, schema] = ['PriorityLevelConfiguration', 'FlowSchema'].map((kind) => ({
    apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
    kind,
  }));
  const limited = {
    nominalConcurrencyShares: 0,
    borrowingLimitPercent: 0,
    limitResponse: { type: 'Reject' },
  };
  const rule = {
    subjects: [{ kind: 'ServiceAccount', serviceAccount: { namespace, name: '*' } }],
    resourceRules: [
      { verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true },
    ],
  };
  if (!(await api.find(level!, name)))
    await api.create(manifest(level!, name, { spec: { type: 'Limited', limited } }));
  await api.create(
    manifest(schema!, name, {
      spec: { matchingPrecedence: 500, priorityLevelConfiguration: { name }, rules: [rule] },
    }),
  );
  await sleep(ms);
  await api.delete(schema!, name);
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

function assertOwnedByNamesakes(configMaps: Obj[]) {
  for (const configMap of configMaps.filter(({ metadata }) => NAMES.includes(metadata.name)))
    assert.deepEqual(ownersOf(configMap), [`Widget/${configMap.metadata.name}`]);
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
