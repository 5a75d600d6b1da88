/** `npm run demo`: a burst of Optimizations, judged by what the API server holds afterwards. */
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseRecord } from '../../shared/records/record.js';
import { UserError } from '../../shared/errors.js';
import type { KubeObject } from '../../shared/kube/objects.js';
import type { Kubectl } from '../local/kubectl.js';
import { withStage, type Stage } from '../local/operator.js';
import { rowsOf, tableOf, type Snapshot } from './report.js';

const EXAMPLE = fileURLToPath(new URL('../../../examples/optimization', import.meta.url));
const COUNT = 12;
const AT_ONCE = 4;
const PATIENCE_MS = 5 * 60_000;

type Until = (what: string, check: () => Promise<boolean> | boolean) => Promise<void>;

async function demo(stage: Stage): Promise<number> {
  // Further arguments go to `soloist run`: `npm run demo -- --isolation none` shows the fault.
  const args = [`--max-concurrent-reconciles=${AT_ONCE}`, ...process.argv.slice(2)];
  const operator = await stage.run(args, ['ignore', 'ignore', 'pipe']);
  let log = '';
  operator.child.stderr?.setEncoding('utf8').on('data', (text: string) => (log = (log + text).slice(-8000)));
  const until: Until = async (what, check) => {
    const deadline = Date.now() + PATIENCE_MS;
    while (!(await check())) {
      const ended = operator.child.exitCode ?? operator.child.signalCode;
      if (ended !== null || Date.now() > deadline) {
        throw new UserError(`Gave up waiting for ${what}. The operator's log ends:\n${log}`, 1);
      }
      await sleep(500);
    }
  };
  try {
    await until('the operator to start', () => log.includes('"msg":"ready"'));
    console.log(/"msg":"(Isolation: [^"]*)/.exec(log)?.[1] ?? '');
    if (!(await burst(stage.kubectl, until))) return 1;
    await complete(stage.kubectl, until);
    return 0;
  } finally {
    operator.child.kill('SIGTERM');
    await operator.exited;
  }
}

async function burst(kubectl: Kubectl, until: Until): Promise<boolean> {
  console.log(`Creating ${COUNT} Optimizations at once, with up to ${AT_ONCE} runs at a time.`);
  console.log('Every run renders its Job to the same path in /tmp, and then applies that file.\n');
  const items = Array.from({ length: COUNT }, (_, index) => ({
    apiVersion: 'abc.xyz.com/v1alpha1',
    kind: 'Optimization',
    metadata: { name: `opt-${String(index + 1).padStart(2, '0')}` },
    spec: { model: `model-${index + 1}` },
  }));
  await kubectl(['create', '-f', '-'], listOf(items));
  await until('a run of every Optimization', async () => {
    const { records } = await snapshot(kubectl);
    return records.filter(({ runs }) => runs.some(({ outcome }) => outcome)).length === COUNT;
  });
  // A needless second run would follow the first at once.
  await sleep(2000);

  const rows = rowsOf(await snapshot(kubectl));
  const wrong = COUNT - rows.filter(({ right }) => right).length;
  console.log(tableOf(rows));
  console.log(
    'All of it is read back from the API server. PERIODIC counts further runs by `reconcilePeriod: 10s`.',
  );
  console.log(
    wrong ? `${wrong} of ${COUNT} are wrong.` : 'Every Job has one owner, the right one, after one run.',
  );
  return wrong === 0;
}

async function complete(kubectl: Kubectl, until: Until): Promise<void> {
  console.log(
    '\nNo Pod can run on this cluster, so the demo completes the Jobs itself, by marking their Pods Succeeded.',
  );
  await until('the Pods of the Jobs', async () => (await list(kubectl, 'pods')).length === COUNT);
  const patch = [
    'patch',
    '-f',
    '-',
    '--subresource=status',
    '--type=merge',
    '-p',
    '{"status":{"phase":"Succeeded"}}',
  ];
  await kubectl(patch, listOf(await list(kubectl, 'pods')));
  await until('the Optimizations to go', async () => (await list(kubectl, 'optimizations')).length === 0);
  console.log('Each playbook saw its Job complete, and deleted its Optimization.');
}

async function snapshot(kubectl: Kubectl): Promise<Snapshot> {
  const objects = await list(kubectl, 'optimizations,jobs,leases');
  const of = (wanted: string): KubeObject[] => objects.filter(({ kind }) => kind === wanted);
  return {
    optimizations: of('Optimization'),
    jobs: of('Job'),
    records: of('Lease').flatMap(
      ({ metadata }) => parseRecord(metadata.annotations?.['soloist.dev/record']) ?? [],
    ),
  };
}

async function list(kubectl: Kubectl, kinds: string): Promise<KubeObject[]> {
  return (JSON.parse(await kubectl(['get', kinds, '-o', 'json'])) as { items: KubeObject[] }).items;
}

function listOf(items: object[]): string {
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}

try {
  process.exitCode = await withStage(EXAMPLE, demo);
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}
