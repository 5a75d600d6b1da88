import { randomBytes } from 'node:crypto';
import { open, readFile, writeFile } from 'node:fs/promises';
import { get } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../shared/errors.js';
import { scratchDir, type Scratch } from './cache.js';
import * as components from './components.js';
import { kubeconfigText, type Access } from './kubeconfig.js';
import { freePort } from './ports.js';
import { spawnTethered, type Tethered } from './tether.js';

const START_TIMEOUT_MS = 180_000;
const PORT_ATTEMPTS = 5;

interface ClusterOptions {
  /** The PATH on which the control plane is found. */
  path: string;
  /** Records who asked for what, without bodies, in `auditLog`. */
  audit?: boolean;
}

/** etcd, kube-apiserver and kube-controller-manager on loopback. There is no kubelet, so no Pod runs. */
export class LocalCluster {
  /** Not under /tmp, where Landlock could not hide the kubeconfig from playbooks. */
  readonly dir: string;
  readonly kubeconfig: string;
  readonly auditLog: string;
  readonly #token = randomBytes(24).toString('hex');
  readonly #processes = new Map<string, Tethered>();
  #port = 0;
  #ca = '';

  private constructor(
    private readonly scratch: Scratch,
    private readonly options: ClusterOptions,
  ) {
    this.dir = scratch.path;
    this.kubeconfig = join(this.dir, components.KUBECONFIG);
    this.auditLog = join(this.dir, components.AUDIT_LOG);
  }

  static async start(options: ClusterOptions): Promise<LocalCluster> {
    const cluster = new LocalCluster(await scratchDir('clusters/c-', 0o700), options);
    try {
      await cluster.#boot();
      return cluster;
    } catch (error) {
      await cluster.stop();
      throw error;
    }
  }

  /** The administrator's. */
  get access(): Access {
    return { server: `https://127.0.0.1:${this.#port}`, ca: this.#ca, token: this.#token };
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#processes.values()].map((component) => component.kill()));
    await this.scratch.remove();
  }

  /** Without the controllers, no garbage is collected and no Deployment is rolled out. */
  async stopControllers(): Promise<void> {
    await this.#processes.get('kube-controller-manager')?.kill();
  }

  async restartControllers(): Promise<void> {
    await this.stopControllers();
    await this.#spawn('kube-controller-manager', components.controllerManagerArgs());
  }

  async killApiServer(): Promise<void> {
    await this.#processes.get('kube-apiserver')?.kill();
  }

  /** Kills it if it runs, and starts it again with the same address, certificate and data. */
  async restartApiServer(): Promise<void> {
    await this.killApiServer();
    await this.#startApiServer(() => this.#port);
  }

  /** Connections stay open and silent until `thawApiServer`. */
  freezeApiServer(): void {
    this.#processes.get('kube-apiserver')?.child.kill('SIGSTOP');
  }

  thawApiServer(): void {
    this.#processes.get('kube-apiserver')?.child.kill('SIGCONT');
  }

  async #boot(): Promise<void> {
    for (const [name, text] of Object.entries(components.inputFiles(this.#token))) {
      await writeFile(join(this.dir, name), text, { mode: 0o600 });
    }
    await this.#spawn('etcd', components.etcdArgs());
    await this.#startApiServer(freePort);
    await writeFile(this.kubeconfig, kubeconfigText(this.access), { mode: 0o600 });
    await this.restartControllers();
    await this.#waitFor('kube-controller-manager', '/api/v1/namespaces/default/serviceaccounts/default');
  }

  async #startApiServer(choosePort: () => number | Promise<number>): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      this.#port = await choosePort();
      await this.#spawn('kube-apiserver', components.apiServerArgs(this.#port, this.options.audit ?? false));
      try {
        return await this.#waitFor('kube-apiserver', '/readyz');
      } catch (error) {
        if (attempt === PORT_ATTEMPTS || !String(error).includes('address already in use')) throw error;
        await sleep(attempt * 200);
      }
    }
  }

  async #spawn(program: string, args: string[]): Promise<void> {
    const log = await open(join(this.dir, `${program}.log`), 'w');
    // A bare environment: etcd refuses to start when an ETCD_* variable repeats a flag.
    const env = { PATH: this.options.path, ETCD_UNSUPPORTED_ARCH: process.arch, ...components.THRIFT };
    try {
      const stdio = ['ignore' as const, log.fd, log.fd];
      this.#processes.set(program, await spawnTethered(program, args, { cwd: this.dir, env, stdio }));
    } finally {
      await log.close();
    }
  }

  async #waitFor(program: string, path: string): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await this.#answers(path))) {
      for (const [name, { child }] of this.#processes) {
        if (child.exitCode !== null || child.signalCode !== null) throw await this.#failure(name, 'exited');
      }
      if (Date.now() > deadline) throw await this.#failure(program, 'did not become ready');
      await sleep(100);
    }
  }

  async #answers(path: string): Promise<boolean> {
    // The API server writes its own certificate as it starts.
    this.#ca = await readFile(join(this.dir, components.CERTIFICATE), 'utf8').catch(() => '');
    const { server, ca, token } = this.access;
    const headers = { authorization: `Bearer ${token}` };
    return new Promise((resolve) => {
      get(server + path, { ca, headers, agent: false, signal: AbortSignal.timeout(5000) }, (response) => {
        resolve(response.resume().statusCode === 200);
      }).on('error', () => resolve(false));
    });
  }

  async #failure(program: string, what: string): Promise<UserError> {
    const log = await readFile(join(this.dir, `${program}.log`), 'utf8');
    const tail = log.trimEnd().split('\n').slice(-10).join('\n');
    return new UserError(`The local cluster did not start: ${program} ${what}. Its log ends:\n${tail}`, 1);
  }
}
