/** The operator in test/pods/probe, deployed as operator-sdk scaffolds one. */
import assert from 'node:assert/strict';
import { conditionOf, manifest, ownersOf, type Obj } from '../../harness/api.js';
import { eventually, Hopeless } from '../../harness/eventually.js';
import { crd } from '../../harness/folder.js';
import type { Scope } from '../../harness/operator.js';
import { Witness, type Call } from '../../harness/witness.js';
import type { TestNode } from './node.js';
import { parseLog, PROBE_IMAGE, provideImages, type LogLine } from './operators.js';
import { RESTRICTED, type Pods } from './pods.js';

const GROUP = 'pods.example.com';
const PROBE = { apiVersion: `${GROUP}/v1`, kind: 'Probe' };
const WRITERS = ['module', 'lookup', 'shell', 'bare', 'static', 'subprocess', 'kubectl', 'helm', 'ssh'];

export const EVERY_PLACE = ['/tmp', '/var/tmp', '/opt/ansible'];

export interface Deployed {
  args?: string[];
  securityContext?: Record<string, unknown>;
  /** Each path gets an emptyDir. */
  volumes?: string[];
  /** Where runs write. */
  places?: string[];
  graceSeconds?: number;
  /** operator-sdk's rights include it. */
  mayGetPods?: boolean;
}

/** Readies the node. Call it at the top of the file. */
export async function installProbe(node: TestNode): Promise<void> {
  await provideImages(node);
  await node.install(JSON.stringify(crd(GROUP, PROBE.kind)));
}

export class ProbeOperator {
  private constructor(
    readonly pods: Pods,
    readonly witness: Witness,
    private readonly spec: { witness: string; places: string[] },
  ) {}

  /** Runs are held once they have written, until `witness.release('written')`. */
  static async deploy(node: TestNode, scope: Scope, options: Deployed = {}): Promise<ProbeOperator> {
    const pods = await node.namespace(scope);
    const witness = await Witness.start();
    scope.after(() => witness.close());
    witness.hold('written');
    for (const object of [...rights(options), deployment(pods.namespace, options)])
      await pods.api.create(object);
    const places = options.places ?? EVERY_PLACE;
    return new ProbeOperator(pods, witness, { witness: await node.admit(scope, witness.url), places });
  }

  /** The name of the operator's Pod, leaving out one that is being replaced. */
  pod(former?: string): Promise<string> {
    return eventually(async () => {
      const names = (await this.pods.api.list('Pod')).map(({ metadata }) => metadata.name);
      return names.find((name) => name !== former) ?? null;
    });
  }

  async ready(former?: string): Promise<string> {
    const name = await this.pod(former);
    await this.pods.ready(name);
    return name;
  }

  async log(pod: string): Promise<LogLine[]> {
    return parseLog(await this.pods.logs(pod));
  }

  async create(...names: string[]): Promise<void> {
    for (const name of names) await this.pods.api.create(manifest(PROBE, name, { spec: this.spec }));
  }

  /** Each run of that resource which has got as far as writing its files. */
  runs(name: string): Call[] {
    return this.witness.calls('written').filter(({ body }) => body.name === name);
  }

  written(name: string, nth = 1): Promise<Call> {
    return this.#until(name, () => this.runs(name)[nth - 1] ?? null);
  }

  /** Waits for the run's success. Every file that it read back must hold its own name, and so must its child. */
  async keptToItself(name: string): Promise<void> {
    await this.#until(name, (probe) => conditionOf(probe, 'Successful')?.status === 'True');
    const { places } = this.spec;
    const paths = places.flatMap((place) => WRITERS.map((writer) => `${place}/probe-${writer}`));
    if (places.includes('/opt/ansible'))
      paths.push('/opt/ansible/probe-tilde', '/opt/ansible/probe-relative');
    const files = Object.fromEntries(paths.map((path) => [path, name]));
    const reports = this.witness.calls('read').filter(({ body }) => body.name === name);
    assert.deepEqual(
      reports.map(({ body }) => body),
      [{ name, files, by_module: name, by_lookup: name }],
    );
    assert.deepEqual(ownersOf(await this.pods.api.get('ConfigMap', name)), [`Probe/${name}`]);
    for (const { body } of this.runs(name)) {
      const { leftovers, token, namespace, shipped } = body.survey;
      assert.deepEqual(
        { leftovers, token, namespace, shipped },
        { leftovers: '', token: 'hidden', namespace: this.pods.namespace, shipped: 'in-var-tmp in-home' },
      );
    }
  }

  #until<T>(name: string, check: (probe: Obj) => T) {
    return eventually(
      async () => {
        const probe = await this.pods.api.get(PROBE, name);
        const failure = conditionOf(probe, 'Failure');
        if (failure?.status === 'True') throw new Hopeless(`The run of ${name} failed: ${failure.message}`);
        return check(probe);
      },
      { what: `${name}: ${check}` },
    );
  }
}

function rights({ mayGetPods = true }: Deployed) {
  const rules = [
    { apiGroups: [GROUP, 'coordination.k8s.io'], resources: ['*'], verbs: ['*'] },
    { apiGroups: [''], resources: ['configmaps', 'events'], verbs: ['*'] },
    ...(mayGetPods ? [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] : []),
  ];
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'manager' };
  const subjects = [{ kind: 'ServiceAccount', name: 'default' }];
  return [manifest('Role', 'manager', { rules }), manifest('RoleBinding', 'manager', { roleRef, subjects })];
}

function deployment(namespace: string, { args = [], volumes = [], ...options }: Deployed) {
  const labels = { app: 'manager' };
  const container = {
    name: 'manager',
    image: PROBE_IMAGE,
    args: [
      '--leader-elect',
      '--leader-election-id=probe',
      '--health-probe-bind-address=:6789',
      '--max-concurrent-reconciles=4',
      ...args,
    ],
    env: [{ name: 'WATCH_NAMESPACE', value: namespace }],
    readinessProbe: { httpGet: { path: '/readyz', port: 6789 }, periodSeconds: 1, timeoutSeconds: 30 },
    securityContext: { ...RESTRICTED, ...options.securityContext },
    volumeMounts: volumes.map((mountPath, index) => ({ name: `v${index}`, mountPath })),
  };
  const spec = {
    containers: [container],
    volumes: volumes.map((_, index) => ({ name: `v${index}`, emptyDir: {} })),
    terminationGracePeriodSeconds: options.graceSeconds ?? 10,
  };
  return manifest('Deployment', 'manager', {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}
