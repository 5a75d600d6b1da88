/** An operator as `soloist render` deploys it. Its files come from a ConfigMap, so the base image is all it needs. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDir, type Scratch } from '../../../infra/local/cache.js';
import { conditionOf, manifest, ownersOf, type Api, type Obj } from '../../harness/api.js';
import { eventually } from '../../harness/eventually.js';
import { crd, writeFiles } from '../../harness/folder.js';
import type { Scope } from '../../harness/operator.js';
import { podOf, renderWith, workloadsIn } from '../../harness/rendered.js';
import type { Cluster } from './cluster.js';
import { PodWatch } from './pod-watch.js';

export const PATIENT = { timeoutMs: 600_000 };
export const APPLY = ['apply', '--validate=strict', '--warnings-as-errors', '-f', '-'];

const FOLDER = '/operator';

export class Deployed {
  readonly namespace = `soloist-test-${randomBytes(4).toString('hex')}`;
  readonly group = `${this.namespace}.example.com`;
  readonly api: Api;
  pods!: PodWatch;

  private constructor(
    private readonly cluster: Cluster,
    /** Each kind with what goes under `soloist:` in its watch. */
    private readonly kinds: Record<string, object>,
    private readonly scratch: Scratch,
  ) {
    this.api = cluster.api.in(this.namespace);
  }

  /** Makes a `restricted` namespace, the CRDs and the playbook's rights. All of it goes when `scope` ends. */
  static async prepare(
    cluster: Cluster,
    scope: Scope,
    kinds: Record<string, object>,
    playbook = 'playbook.yml',
  ): Promise<Deployed> {
    const deployed = new Deployed(cluster, kinds, await scratchDir('tests/knative-', 0o700));
    scope.after(() => deployed.#remove());
    await deployed.#prepare(readFileSync(new URL(playbook, import.meta.url), 'utf8'));
    return deployed;
  }

  render(args: string[] = []) {
    return renderWith([
      ...[`--image=${process.env.SOLOIST_TEST_IMAGE}`, '--name=op', `--namespace=${this.namespace}`],
      ...[`--watch-namespace=${this.namespace}`, `--watches-file=${join(this.scratch.path, 'watches.yaml')}`],
      // A small request lets one small node hold every Pod.
      '--requests=cpu=50m,memory=128Mi',
      ...args,
      ...['--', `--watches-file=${FOLDER}/watches.yaml`],
    ]);
  }

  /** Applies what `render` prints, and waits until all of it is ready. */
  async apply(args: string[] = [], adjust?: (object: Obj) => void): Promise<void> {
    const { objects } = this.render(args);
    for (const workload of workloadsIn(objects)) mountFiles(podOf(workload).spec);
    for (const object of objects) adjust?.(object);
    await this.cluster.kubectl(APPLY, JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }));
    for (const object of objects.filter(({ apiVersion }) => apiVersion.includes('knative.dev'))) {
      await eventually(async () => {
        const live = await this.api.get(object, object.metadata.name);
        const isReady = conditionOf(live, 'Ready')?.status === 'True';
        assert.ok(
          isReady && live.status.observedGeneration === live.metadata.generation,
          JSON.stringify(live.status),
        );
      }, PATIENT);
    }
    await this.sourceRolledOut();
  }

  async sourceRolledOut(): Promise<void> {
    await eventually(async () => {
      const { metadata, status } = await this.api.get('Deployment', 'op-source');
      const counts = [status.replicas, status.updatedReplicas, status.readyReplicas];
      return status.observedGeneration === metadata.generation && counts.every((count) => count === 1);
    }, PATIENT);
  }

  type(kind: string) {
    return { apiVersion: `${this.group}/v1`, kind };
  }

  /** The resource goes when `scope` ends, so that a later rollout need not run it. */
  async create(scope: Scope, kind: string, name: string, spec: object = {}): Promise<void> {
    await this.api.create(manifest(this.type(kind), name, { spec }));
    // It may have gone with its CRD already.
    scope.after(() => this.api.delete(this.type(kind), name).catch(() => undefined));
  }

  /** Starts a run that goes on until `release`, and returns the name of its Pod. */
  async hold(scope: Scope, kind: string, name: string): Promise<string> {
    await this.create(scope, kind, name, { hold: true });
    scope.after(() => this.release(name).catch(() => undefined));
    return (await eventually(() => this.api.find('ConfigMap', `${name}-started`), PATIENT)).data.pod;
  }

  async release(name: string): Promise<void> {
    await this.api.create(manifest('ConfigMap', `${name}-gate`));
  }

  /** Waits until these resources are Successful, checks the owner of each one's child, and returns the children's data. */
  async succeed(kind: string, ...names: string[]): Promise<{ pod: string; release: string }[]> {
    await eventually(async () => {
      const open = (await this.api.list(this.type(kind)))
        .filter(({ metadata }) => names.includes(metadata.name))
        .find((resource) => conditionOf(resource, 'Successful')?.status !== 'True');
      assert.ok(!open, `${open?.metadata.name}: ${JSON.stringify(open?.status)}`);
    }, PATIENT);
    const children = await Promise.all(names.map((name) => this.api.get('ConfigMap', name)));
    assert.deepEqual(
      children.map(ownersOf),
      names.map((name) => [`${kind}/${name}`]),
    );
    return children.map(({ data }) => data);
  }

  /** A resource's runs, oldest first, once the last of them has concluded. */
  runsOf(name: string): Promise<{ outcome: string; startedAt: number; durationMs: number }[]> {
    return eventually(async () => {
      const runs: any[] = (await this.api.list('Lease', 'soloist.dev/operator'))
        .map(({ metadata }) => JSON.parse(metadata.annotations?.['soloist.dev/record'] ?? 'null'))
        .find((record) => record?.resource.name === name)
        .runs.toSorted((a: any, b: any) => a.startedAt - b.startedAt);
      return runs.at(-1).outcome !== undefined && runs;
    });
  }

  async outcomesOf(name: string): Promise<string[]> {
    return (await this.runsOf(name)).map(({ outcome }) => outcome);
  }

  async assertRanOnce(...names: string[]): Promise<void> {
    for (const name of names) assert.deepEqual([name, ...(await this.outcomesOf(name))], [name, 'succeeded']);
  }

  async #prepare(playbook: string): Promise<void> {
    const { api, group, namespace } = this;
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await api.create(manifest('Namespace', namespace, { metadata: { labels } }));
    this.pods = new PodWatch(api);

    const watches = Object.entries(this.kinds).map(([kind, soloist]) => {
      return { group, version: 'v1', kind, playbook: `${FOLDER}/playbook.yml`, soloist };
    });
    const data = { 'watches.yaml': JSON.stringify(watches), 'playbook.yml': playbook };
    await api.create(manifest('ConfigMap', 'files', { data }));
    writeFiles(this.scratch.path, data);
    for (const { kind } of watches) {
      writeFiles(this.scratch.path, { [`${kind}.yaml`]: crd(group, kind) });
      await api.create(crd(group, kind));
      await eventually(() => api.list(this.type(kind)));
    }

    const verbs = ['get', 'list', 'watch', 'create', 'patch'];
    await api.create(
      manifest('Role', 'playbook', {
        rules: [{ apiGroups: [''], resources: ['configmaps', 'pods'], verbs }],
      }),
    );
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'playbook' };
    const subjects = [{ kind: 'ServiceAccount', name: 'op', namespace }];
    await api.create(manifest('RoleBinding', 'playbook', { roleRef, subjects }));
  }

  async #remove(): Promise<void> {
    await this.pods?.stop();
    await this.scratch.remove();
    const definitions = Object.keys(this.kinds).map((kind) => `crd/${crd(this.group, kind).metadata.name}`);
    const namespace = `namespace/${this.namespace}`;
    await this.cluster.kubectl(['delete', '--ignore-not-found', '--wait=false', namespace, ...definitions]);
  }
}

/** Each file by itself: a whole ConfigMap's folder has names that differ from Pod to Pod, and so would the revision. */
function mountFiles({ volumes, containers }: any): void {
  volumes.push({ name: 'files', configMap: { name: 'files' } });
  for (const subPath of ['watches.yaml', 'playbook.yml'])
    containers[0].volumeMounts.push({
      name: 'files',
      subPath,
      mountPath: `${FOLDER}/${subPath}`,
      readOnly: true,
    });
}
