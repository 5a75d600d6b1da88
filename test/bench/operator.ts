// A large operator, run by this checkout and by the release.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchDir } from '../../infra/local/cache.js';
import { ROOT, type Operator, type Scope, type TestCluster } from '../harness/index.js';
import { faster, medianOf, type Row } from './measures.js';
import { Workload } from './workload.js';

const RELEASE = '97e2c57';
const RUNS = 3;
const COMPONENTS = ['api', 'web', 'worker', 'scheduler', 'gateway', 'cache'];

const numbered = (count: number, entry: (index: number) => [string, unknown]) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)));

const settingsOf = (component: string) => ({
  image: `example.com/${component}:1`,
  limits: { cpu: '1', memory: '1Gi' },
  ports: ['http', 'metrics'].map((name, index) => ({ name, port: 8080 + index })),
  options: numbered(20, (index) => [`option${index}`, { enabled: index % 2 === 0, value: index }]),
});

/** Some 900 values, as the defaults of the large public operators have. */
export const PLATFORM = {
  from: 'test/bench/platform',
  files: {
    'roles/common/defaults/main.yml': {
      ...numbered(200, (index) => [`default${index}`, { name: `value${index}`, sizes: [index, index + 1] }]),
      catalogue: Object.fromEntries(COMPONENTS.map((component) => [component, settingsOf(component)])),
    },
  },
};

/** The release's command, built from its own sources and its own locked packages. */
async function buildRelease(scope: Scope): Promise<string[]> {
  const { path, remove } = await scratchDir('tests/release-', 0o755);
  scope.after(remove);
  const run = (program: string, args: string[], cwd: string) => promisify(execFile)(program, args, { cwd });
  await run('git', ['archive', '--output', join(path, 'release.tar'), RELEASE], ROOT).catch((cause) => {
    throw new Error(`This needs commit ${RELEASE}. In a shallow clone, run: git fetch --unshallow`, {
      cause,
    });
  });
  await run('tar', ['-xf', 'release.tar'], path);
  // Its `prepare` script builds dist/.
  await run('npm', ['ci', '--prefer-offline', '--no-audit', '--no-fund'], path);
  return [process.execPath, join(path, 'dist/infra/cli/main.js')];
}

/** What the runs made, without what differs between any two operators. */
async function objectsOf(operator: Operator): Promise<unknown[]> {
  const kinds = ['ServiceAccount', 'ConfigMap', 'Service', 'Deployment'];
  const lists = await Promise.all(kinds.map((kind) => operator.api.list(kind, 'tier=platform')));
  const made = lists.flat().map(({ metadata: { name, labels, ownerReferences }, spec, data }) => {
    const owners = ownerReferences?.map((owner) => owner.name);
    return { name, labels, owners, spec, data };
  });
  const statuses = (await operator.api.list(operator)).map(({ status }) => status.deployed);
  assert.equal(made.length, (RUNS + 1) * (1 + 3 * COMPONENTS.length));
  return [...made, ...statuses];
}

export async function largeOperator(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  const release = await buildRelease(scope);

  async function measure(env: Record<string, string>, command?: string[]) {
    const workload = await Workload.create(cluster, scope, PLATFORM);
    const soloist = await workload.operator.start(['run'], { env, command });
    const ms = await medianOf(RUNS, (index) => workload.reconcile(`platform${index}`));
    const [last] = await soloist.runs(1, `platform${RUNS}`);
    await soloist.stop();
    return { ms, tasks: last!.tasks, objects: await objectsOf(workload.operator) };
  }

  async function compare(name: string, env = {}): Promise<Row[]> {
    const [released, ours] = [await measure(env, release), await measure(env)];
    assert.deepEqual(ours.objects, released.objects);
    const figure = `${ours.tasks.fast} and ${ours.tasks.stock}, against ${released.tasks.fast} and ${released.tasks.stock}`;
    return [
      faster(name, ours.ms, released.ms, 3),
      { measure: '    tasks on the fast and the stock path', figure },
    ];
  }

  return [
    ...(await compare(`a large operator, against ${RELEASE}`)),
    ...(await compare('  the same, gathering no facts', { ANSIBLE_GATHERING: 'explicit' })),
  ];
}
