import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, promisify } from 'node:util';
import { createPatch } from 'diff';
import type { TaskEvent } from '../../functions/reconcile/ansible/process/invocation.js';
import { eventually, manifest, ownCluster, ROOT, testPath, type Files } from '../harness/index.js';
import { cpuSecondsOf, readProc } from '../harness/processes.js';
import { thriftyStockPath } from '../harness/stock-path.js';
import { CORE } from '../harness/tools.js';
import { processesWith, rig } from './engine-rig.js';

// k8s_cluster_info walks every API group, and fails if one goes meanwhile. So no CRD may come or go during a run:
// the cluster is this file's own, and the runs take turns.
const cluster = await ownCluster();
const thrifty = await thriftyStockPath();

/** What differs between any two runs, whatever the engine. */
const VOLATILE = new Set([
  ...['uid', 'resourceVersion', 'creationTimestamp', 'time', 'clusterIP', 'clusterIPs'],
  ...['start', 'end', 'delta', 'duration', 'atime', 'mtime', 'ctime', 'inode', 'version', 'ansible_job_id'],
  ...['results_file', '_original_basename', 'lastTransitionTime', 'audit_id', 'date', 'elapsed'],
]);

function steady(value: unknown, names: Record<string, string>): unknown {
  let text = JSON.stringify(value, (key, item) => (VOLATILE.has(key) ? typeof item : item));
  for (const [from, to] of Object.entries(names)) text = text.replaceAll(from, to);
  const scrubbed = text
    .replaceAll(/WORK\/\w+\/(remote|local|tmp)\/[\w.-]+/g, 'TEMP')
    .replaceAll(/WORK\/\w+/g, 'RUN')
    .replaceAll(/'(Audit-Id|Date|X-Kubernetes-Pf-[\w-]+|Content-Length)': '[^']*'/g, '');
  return JSON.parse(scrubbed, (_, item) =>
    typeof item === 'string' && item.includes('Traceback (most') ? item.trim().split('\n').at(-1) : item,
  );
}

interface Seen {
  results: { task: string }[];
  objects: unknown[];
}

const CORPUS = join(ROOT, 'test/integration/differential');

async function newNamespace(): Promise<string> {
  const id = `diff${randomBytes(5).toString('hex')}`;
  await cluster.api.create(manifest('Namespace', id));
  return id;
}

async function seenIn(dir: string, workDir: string, id: string): Promise<Seen> {
  const names = { [workDir]: 'WORK', [dir]: 'DIR', [id]: 'NS' };
  const lines = readFileSync(join(dir, 'results.jsonl'), 'utf8').trim().split('\n');
  const objects = await Promise.all(
    ['ConfigMap', 'Secret'].map((kind) => cluster.api.in(id).list(kind, 'corpus')),
  );
  return {
    results: lines.map((line) => steady(JSON.parse(line), names)) as Seen['results'],
    objects: steady(objects.flat(), names) as unknown[],
  };
}

function filesOf(dir: string): Files {
  const names = readdirSync(dir, { recursive: true, encoding: 'utf8' });
  const wanted = names.filter((name) => statSync(join(dir, name)).isFile() && !name.endsWith('.pyc'));
  return Object.fromEntries(wanted.map((name) => [name, readFileSync(join(dir, name), 'utf8')]));
}

async function isAtRest(pid: number): Promise<boolean> {
  const before = cpuSecondsOf(pid);
  await sleep(300);
  return cpuSecondsOf(pid) === before && /^State:\s+S/m.test(readProc(pid, 'status'));
}

async function onEngine(t: TestContext, playbook: string, engine: 'fast' | 'stock') {
  const id = await newNamespace();
  const targets = [{ type: 'playbook' as const, path: playbook }];
  const files = { ...filesOf(CORPUS), 'nothing.yml': '- { hosts: localhost, gather_facts: false }\n' };
  const env = engine === 'stock' ? thrifty : {};
  const { dir, run, engine: started } = await rig(t, CORE, files, { engine, targets, env });
  if (engine === 'fast') {
    // The first runner is forked before the warm parent has prepared the roles, and that work must be judged too.
    const parent = processesWith(started.workDir).find(({ parent }) => parent === process.pid)!;
    await eventually(() => isAtRest(parent.pid));
    await run('nothing.yml');
  }
  const heard = await run(playbook, {
    kubeconfig: readFileSync(cluster.kubeconfig, 'utf8'),
    variables: [{ json: `{"ns":"${id}","text":"{{ 6 * 7 }}","big":9007199254740993}`, trusted: false }],
  });
  assert.equal(heard.failure, undefined);
  return { heard, ...(await seenIn(dir, started.workDir, id)) };
}

/** The judge: `ansible-playbook` itself, in a process that holds none of our patches. */
async function onPlainAnsible(t: TestContext, playbook: string) {
  const id = await newNamespace();
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'soloist-plain-')));
  t.after(() => rmSync(root, { recursive: true }));
  const [dir, workDir] = [join(root, 'operator'), join(root, 'work')];
  const own = (name: string) => join(workDir, 'run', name);
  cpSync(CORPUS, dir, { recursive: true });
  mkdirSync(own('tmp'), { recursive: true });
  cpSync(cluster.kubeconfig, own('kubeconfig'));
  const PATH = await testPath();
  const python = join(PATH.split(':')[0]!, 'python3.12');
  writeFileSync(own('hosts'), `localhost ansible_connection=local ansible_python_interpreter=${python}\n`);
  const variables = `{"ns":"${id}","text":{"__ansible_unsafe":"{{ 6 * 7 }}"},"big":9007199254740993}`;
  const env = {
    ...{ PATH, HOME: dir, LANG: 'C.UTF-8', TMPDIR: own('tmp') },
    ...{ KUBECONFIG: own('kubeconfig'), K8S_AUTH_KUBECONFIG: own('kubeconfig') },
    ...{ ANSIBLE_LOCAL_TEMP: own('local'), ANSIBLE_REMOTE_TEMP: own('remote') },
    ...thrifty,
    ANSIBLE_ASYNC_DIR: own('async'),
    ANSIBLE_COLLECTIONS_PATH: join(ROOT, 'functions/reconcile/ansible/collections'),
  };
  const args = [join(dir, playbook), '-vv', '-i', own('hosts'), '-e', variables];
  const running = promisify(execFile)('ansible-playbook', args, { cwd: dir, env, maxBuffer: 1 << 26 });
  running.child.stdin!.end();
  const { stdout } = await running.catch((error) =>
    assert.fail(`${error.message}${error.stdout.slice(-4000)}`),
  );
  const recap = stdout.split('PLAY RECAP').at(-1)!;
  const count = (name: string) => Number(new RegExp(`${name}=(\\d+)`).exec(recap)![1]);
  const stats = { ok: count('ok'), changed: count('changed'), skipped: count('skipped') };
  return { stats: { ...stats, failures: count('failed') }, ...(await seenIn(dir, workDir, id)) };
}

function assertSame(name: string, ours: Seen, plain: Seen): void {
  const text = (result: unknown) => JSON.stringify(result ?? null, null, 1);
  const differing = ours.results.flatMap((result, i) =>
    isDeepStrictEqual(result, plain.results[i])
      ? []
      : [createPatch(result.task, text(plain.results[i]), text(result), 'ansible-playbook', name)],
  );
  assert.equal(differing.length, 0, differing.join('\n'));
  assert.equal(ours.results.length, plain.results.length);
  assert.deepEqual(ours.objects, plain.objects);
}

const PLAYBOOKS = [
  { playbook: 'corpus.yml', objects: 2 },
  { playbook: 'kubernetes.yml', objects: 5 },
  { playbook: 'modules.yml', objects: 1 },
];

for (const { playbook, objects } of PLAYBOOKS) {
  test(`${playbook} cannot tell the engine from ansible-playbook, on the ${CORE} core`, async (t) => {
    const fast = await onEngine(t, playbook, 'fast');
    const plain = await onPlainAnsible(t, playbook);
    assertSame('fast', fast, plain);
    assert.deepEqual(fast.heard.stats, plain.stats);
    assert.equal(plain.objects.length, objects);

    // Equal results prove something only if the engines really took different paths.
    const started = fast.heard.events.filter(({ status }) => status === 'started');
    const isMeantStock = ({ task }: TaskEvent) =>
      task.includes('[stock]') || task.includes(`[stock on the ${CORE}]`);
    const meantStock = started.filter(isMeantStock).length;
    assert.deepEqual(
      fast.heard.events.filter(({ stockBecause }) => stockBecause).map(({ task }) => task),
      started.filter(isMeantStock).map(({ task }) => task),
    );
    assert.deepEqual(fast.heard.paths, { fast: started.length - meantStock, stock: meantStock });

    const stock = await onEngine(t, playbook, 'stock');
    assertSame('stock', stock, plain);
    assert.deepEqual(stock.heard.stats, plain.stats);
    assert.deepEqual(stock.heard.paths, { fast: 0, stock: started.length });
  });
}
