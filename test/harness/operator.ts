import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { chownSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDir, scratchDir, type Scratch } from '../../infra/local/cache.js';
import { findCrds } from '../../infra/local/crds.js';
import { kubeconfigText, type Access } from '../../infra/local/kubeconfig.js';
import { kubectlFor } from '../../infra/local/kubectl.js';
import { createAccount, EVERYTHING, type Rights } from './accounts.js';
import { conditionOf, manifest, type Api, type Manifest, type Obj } from './api.js';
import type { AuditEntry, TestCluster } from './cluster.js';
import { eventually } from './eventually.js';
import { crd, playbook, regrouped, writeFiles, type Files } from './folder.js';
import { commandFor, Soloist } from './soloist.js';
import { testPath, type Core } from './tools.js';
import { Witness } from './witness.js';

/** A test's `t`, or `{ after }` for a whole file or suite. */
export interface Scope {
  after(cleanUp: () => unknown): void;
}

export interface OperatorOptions {
  /** The tasks of `playbook.yml`, as YAML. */
  tasks?: string;
  /** Further keys of the one watch. */
  watch?: Record<string, unknown>;
  /** These win over the generated files. CRDs among them are installed in place of the generated one. */
  files?: Files;
  /** An operator's folder to start from, such as `examples/memcached`. */
  from?: string;
  kind?: string;
  scope?: 'Namespaced' | 'Cluster';
  /** False leaves the CRDs to the test: see `installCrds`. */
  install?: boolean;
}

export interface StartOptions {
  /** `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Runs as this user, usually `NOBODY`. Needs root. */
  uid?: number;
  core?: Core;
  /** Runs on a new ServiceAccount with only these rights. */
  rights?: Rights;
  /** Runs on this credential. */
  access?: Access;
  /** Another installation's `soloist`, with whatever should wrap it. */
  command?: string[];
  cwd?: string;
}

/** An operator's folder with a group, namespace, name and account that no other test has. */
export class Operator {
  readonly name = `t${randomBytes(4).toString('hex')}`;
  readonly namespace = this.name;
  readonly group = `${this.name}.example.com`;
  readonly dir: string;
  /** The administrator's client, in the operator's namespace. */
  readonly api: Api;
  kind = 'Widget';
  apiVersion = `${this.group}/v1`;
  crds: Manifest[] = [];
  #access!: Access;
  readonly #processes: Soloist[] = [];

  private constructor(
    readonly cluster: TestCluster,
    readonly witness: Witness,
    private readonly scratch: Scratch,
  ) {
    this.dir = join(scratch.path, 'operator');
    this.api = cluster.api.in(this.namespace);
  }

  static async create(cluster: TestCluster, scope: Scope, options: OperatorOptions): Promise<Operator> {
    const operator = new Operator(cluster, await Witness.start(), await scratchDir('tests/t-', 0o755));
    scope.after(() => operator.#remove('passed' in scope && scope.passed === false));
    operator.#lay(options);
    await operator.addNamespace();
    if (options.install !== false) await operator.installCrds();
    operator.#access = await createAccount(operator.api, 'operator', { clusterRules: [EVERYTHING] });
    return operator;
  }

  /** Writes into the folder, replacing %GROUP%, %NAMESPACE% and %WITNESS%. */
  write(files: Files): void {
    const placeholders = {
      '%GROUP%': this.group,
      '%NAMESPACE%': this.namespace,
      '%WITNESS%': this.witness.url,
    };
    writeFiles(this.dir, files, placeholders);
  }

  /** Creates the namespace `%NAMESPACE%-suffix`, and returns its name. */
  async addNamespace(suffix?: string): Promise<string> {
    const name = suffix ? `${this.namespace}-${suffix}` : this.namespace;
    await this.api.create(manifest('Namespace', name));
    return name;
  }

  async installCrds(): Promise<void> {
    for (const definition of this.crds) {
      const { spec } = await this.api.create(definition);
      const kind = { apiVersion: `${spec.group}/${spec.versions[0].name}`, kind: spec.names.kind };
      await eventually(() => this.api.list(kind));
    }
  }

  create(name: string, spec: unknown = {}, metadata: Manifest['metadata'] = {}): Promise<Obj> {
    return this.api.create(manifest(this, name, { metadata, spec }));
  }

  get(name: string): Promise<Obj> {
    return this.api.get(this, name);
  }

  patch(name: string, patch: unknown): Promise<Obj> {
    return this.api.patch(this, name, patch);
  }

  delete(name: string): Promise<void> {
    return this.api.delete(this, name);
  }

  /** Waits until the resource's condition of that type is True, and returns the resource. */
  reaches(name: string, type: string): Promise<Obj> {
    return eventually(async () => {
      const resource = await this.get(name);
      assert.equal(
        conditionOf(resource, type)?.status,
        'True',
        `${type}: ${JSON.stringify(resource.status)}`,
      );
      return resource;
    });
  }

  /** Name a custom kind with its group, as in `widgets.${operator.group}`: other tests have Widgets too. */
  kubectl(args: string[], input?: string): Promise<string> {
    // A shared cache would not know this operator's group.
    const kubectl = kubectlFor(this.cluster, join(this.scratch.path, 'kubectl'));
    return kubectl(['--namespace', this.namespace, ...args], input);
  }

  /** The run records, each with the Lease that holds it. */
  async records(): Promise<{ lease: Obj; record: any }[]> {
    const leases = await this.api.list('Lease', 'soloist.dev/operator');
    return leases.map((lease) => ({
      lease,
      record: JSON.parse(lease.metadata.annotations?.['soloist.dev/record'] ?? 'null'),
    }));
  }

  /** What the operator's processes asked of the API server. */
  audit(): Promise<AuditEntry[]> {
    return this.cluster.audit(`"username":"system:serviceaccount:${this.namespace}:`);
  }

  /** Starts `soloist run` or `serve` or `source`, and waits until it is ready. */
  async start(args: string[] = ['run'], options: StartOptions = {}): Promise<Soloist> {
    const soloist = await this.spawn(args, options);
    await soloist.logged('ready');
    return soloist;
  }

  /** Runs a command to its end. */
  async exec(
    args: string[],
    options: StartOptions = {},
  ): Promise<{ code: number | null; stdout: string; stderr: string }> {
    const soloist = await this.spawn(args, options);
    return { code: await soloist.exit(), stdout: soloist.stdout, stderr: soloist.stderr };
  }

  /** Starts `soloist` in the folder, with a HOME of its own, and waits for nothing. */
  async spawn([subcommand = '', ...args]: string[], options: StartOptions = {}): Promise<Soloist> {
    const { home, kubeconfig } = await this.#provision(options);
    const env = {
      PATH: await testPath(options.core),
      HOME: home,
      LANG: 'C.UTF-8',
      KUBECONFIG: kubeconfig,
      OPERATOR_NAME: this.name,
      PORT: '0',
      // Spares a start the parsing of Node's own certificates. Benchmarks have no runner, and so keep the default.
      ...(process.env.SOLOIST_TEST_CLUSTER && { NODE_OPTIONS: '--use-openssl-ca' }),
      // Another user could not write there.
      ...(options.uid === undefined && { SOLOIST_CACHE_DIR: cacheDir() }),
      ...options.env,
    };
    const command = options.command ?? commandFor(options.uid, this.scratch.path);
    const argv = [...command, subcommand, ...loopbackFlags(subcommand), ...args];
    const soloist = await Soloist.spawn(argv, { cwd: options.cwd ?? this.dir, env, uid: options.uid });
    this.#processes.push(soloist);
    return soloist;
  }

  async #provision({ uid, rights, access = this.#access }: StartOptions) {
    const dir = mkdtempSync(join(this.scratch.path, 'process-'));
    if (rights) access = await createAccount(this.api, `limited-${randomBytes(3).toString('hex')}`, rights);
    const home = join(dir, 'home');
    const kubeconfig = join(dir, 'credential', 'kubeconfig');
    mkdirSync(home);
    mkdirSync(join(dir, 'credential'));
    // The context's namespace is where the records go.
    writeFileSync(kubeconfig, kubeconfigText(access, this.namespace), { mode: 0o600 });
    if (uid !== undefined) for (const path of [dir, home, kubeconfig]) chownSync(path, uid, uid);
    return { home, kubeconfig };
  }

  #lay({
    from,
    kind = 'Widget',
    scope,
    tasks = '- debug: {msg: hello}\n',
    watch,
    files = {},
  }: OperatorOptions): void {
    const base = from
      ? regrouped(from, this.group)
      : { kind, version: 'v1', files: this.#generated(kind, tasks, watch) };
    this.kind = base.kind;
    this.apiVersion = `${this.group}/${base.version}`;
    // So `plan`, `check`, `dev` and `test` take the core that PATH has, as `run` does.
    this.write({ 'soloist.yaml': { ansibleCore: 'system' }, ...base.files, ...files });
    this.crds = findCrds(this.dir);
    if (this.crds.length === 0) this.crds = [crd(this.group, this.kind, { version: base.version, scope })];
  }

  #generated(kind: string, tasks: string, watch: OperatorOptions['watch']): Files {
    const target = watch?.role ? {} : { playbook: 'playbook.yml' };
    return {
      'watches.yaml': [{ group: this.group, version: 'v1', kind, ...target, ...watch }],
      'playbook.yml': playbook(tasks),
    };
  }

  async #remove(failed: boolean): Promise<void> {
    if (failed) for (const soloist of this.#processes) console.log(soloist.describe());
    this.witness.close();
    await Promise.all(this.#processes.map((soloist) => soloist.dispose()));
    await this.scratch.remove();
    // This only spares the shared cluster's CPU; a cluster of the test's own may be gone already.
    // Namespaces stay: emptying one takes more requests than most tests make.
    await Promise.allSettled(
      this.crds.map((definition) => this.api.delete(definition, definition.metadata.name!)),
    );
  }
}

/** A later flag wins, so a test can still ask for a probe or metrics port. */
function loopbackFlags(subcommand: string): string[] {
  if (subcommand === 'serve') return ['--host', '127.0.0.1'];
  const listens = subcommand === 'run' || subcommand === 'source';
  return listens ? ['--health-probe-bind-address=0', '--metrics-bind-address=0'] : [];
}
