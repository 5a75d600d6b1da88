import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import type { AddressInfo, Server } from 'node:net';
import { basename, join } from 'node:path';
import { scratchDir, type Scratch } from '../../../infra/local/cache.js';
import * as components from '../../../infra/local/components.js';
import { kubeconfigText, type Access } from '../../../infra/local/kubeconfig.js';
import { spawnTethered, type Tethered } from '../../../infra/local/tether.js';
import { UserError } from '../../../shared/errors.js';
import { Api, conditionOf } from '../../harness/api.js';
import { eventually, Hopeless } from '../../harness/eventually.js';
import { ROOT } from '../../harness/tools.js';
import { Cgroups } from './cgroups.js';
import { forward } from './forward.mjs';
import * as config from './node-config.js';
import { writePauseImage } from './pause-image.js';
import { execute, nodePrograms, type Programs } from './programs.js';

export const FORWARD = join(ROOT, 'test/pods/harness/forward.mjs');
const INIT = join(ROOT, 'test/pods/harness/node-init.sh');

/** Moves the shell into the cgroups that come before `--`, and becomes the command after it. */
const JOIN = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"';

/** What another process needs to use the node. */
export interface NodeAddress extends Programs {
  dir: string;
  /** The process that made the node's namespaces. */
  pid: number;
  /** The administrator's, on the machine's loopback, as is `kubeconfig`. */
  access: Access;
  kubeconfig: string;
}

/** The arguments with which `nsenter` runs a command on the node. */
export function onNode({ pid, dir, path }: Pick<NodeAddress, 'pid' | 'dir' | 'path'>, command: string[]) {
  const namespaces = ['--mount', '--net', '--uts', '--ipc', '--cgroup'];
  const env = [`PATH=${path}`, `HOME=${dir}`, `ETCD_UNSUPPORTED_ARCH=${process.arch}`, 'GOGC=300'];
  const enter = [`--target=${pid}`, ...namespaces, `--pid=/proc/${pid}/ns/pid_for_children`];
  return [...enter, 'env', '-i', '-C', dir, ...env, ...command];
}

export async function importImage(node: Parameters<typeof onNode>[0], archive: string): Promise<void> {
  await execute('nsenter', onNode(node, ['ctr', '--namespace=k8s.io', 'images', 'import', archive]));
}

/**
 * A cluster of one node, with a real kubelet and containerd, in namespaces of its own. The kernel ends all of it when
 * its PID 1 ends, and that is tethered to this process.
 */
export class LocalNode {
  address!: NodeAddress;
  #init?: Tethered;
  #cgroups?: Cgroups;
  #door?: Server;
  readonly #processes = new Map<string, ChildProcess>();

  private constructor(
    private readonly scratch: Scratch,
    private readonly programs: Programs,
  ) {}

  static async start(): Promise<LocalNode> {
    const programs = await nodePrograms();
    const node = new LocalNode(await scratchDir('nodes/n-', 0o700), programs);
    try {
      await node.#boot();
      return node;
    } catch (error) {
      await node.stop();
      throw error;
    }
  }

  async stop(): Promise<void> {
    this.#door?.close();
    await this.#init?.kill();
    await this.#cgroups?.remove();
    await this.scratch.remove();
  }

  get #place() {
    return { ...this.programs, dir: this.scratch.path, pid: this.#init!.child.pid! };
  }

  async #boot(): Promise<void> {
    const { path: dir } = this.scratch;
    const token = randomBytes(24).toString('hex');
    for (const folder of ['cni', 'var/log', config.SECCOMP_FOLDER])
      await mkdir(join(dir, folder), { recursive: true });
    const files = { ...components.inputFiles(token), ...config.configFiles(dir, this.programs.debian) };
    for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text);

    await this.#makeNamespaces();
    this.#spawn('containerd', ['--config=containerd.toml']);
    const access = await this.#startApiServer(token);
    this.address = { ...this.#place, access, kubeconfig: join(dir, 'outer-kubeconfig') };
    await writeFile(this.address.kubeconfig, kubeconfigText(access));
    const inner = kubeconfigText({ ...access, server: `https://${config.API_ADDRESS}` });
    await writeFile(join(dir, config.INNER_KUBECONFIG), inner);

    await importImage(this.#place, await writePauseImage(dir, this.programs.debian));
    for (const [program, args] of Object.entries(config.apiClients())) this.#spawn(program, args);
    const api = new Api(access);
    await this.#waitFor('kubelet', async () => {
      const node = await api.get('Node', 'node');
      return conditionOf(node, 'Ready')?.status === 'True' && !node.spec.taints;
    });
    await this.#waitFor('kube-controller-manager', () => api.get('ServiceAccount', 'default'));
  }

  async #makeNamespaces(): Promise<void> {
    const cgroups = (this.#cgroups = new Cgroups(`soloist-${basename(this.scratch.path)}`));
    const namespaces = ['--mount', '--net', '--uts', '--ipc', '--cgroup', '--pid', '--mount-proc'];
    const unshare = ['unshare', ...namespaces, '--propagation=private', '--kill-child'];
    const init = [INIT, config.NODE_ADDRESS, config.API_ADDRESS, ...cgroups.mounts];
    const args = ['-c', JOIN, 'sh', ...cgroups.folders, '--', ...unshare, ...init];
    this.#init = await spawnTethered('/bin/sh', args, {
      cwd: this.scratch.path,
      env: { PATH: this.programs.path },
    });
    const { child, exited } = this.#init;
    let complaint = '';
    child.stderr!.on('data', (text) => (complaint += text));
    if (!(await Promise.race([once(child.stdout!, 'data'), exited.then(() => false)]))) {
      throw new UserError(
        `The node did not start: ${complaint.trim()}\nIt needs a machine or a privileged container in which root may make namespaces and cgroups.`,
        1,
      );
    }
    cgroups.makeRoomForPods();
  }

  async #startApiServer(token: string): Promise<Access> {
    const { path: dir } = this.scratch;
    this.#spawn('etcd', components.etcdArgs());
    this.#spawn('kube-apiserver', config.apiServerArgs());
    const socket = { path: join(dir, 'api.sock') };
    const addresses = [socket, { host: '127.0.0.1', port: 443 }].map((address) => JSON.stringify(address));
    this.#spawn(process.execPath, [FORWARD, ...addresses]);
    this.#door = await forward({ host: '127.0.0.1', port: 0 }, socket);
    const server = `https://localhost:${(this.#door.address() as AddressInfo).port}`;
    return this.#waitFor('kube-apiserver', async () => {
      const access = { server, token, ca: await readFile(join(dir, components.CERTIFICATE), 'utf8') };
      await new Api(access).text('GET', '/readyz');
      return access;
    });
  }

  #spawn(program: string, args: string[]): void {
    const log = openSync(this.#logOf(program), 'w');
    const command = ['nsenter', ...onNode(this.#place, [program, ...args])];
    const child = spawn('/bin/sh', ['-c', JOIN, 'sh', ...this.#cgroups!.folders, '--', ...command], {
      stdio: ['ignore', log, log],
      detached: true,
    });
    closeSync(log);
    this.#processes.set(program, child);
  }

  async #waitFor<T>(program: string, check: () => Promise<T>) {
    const dead = () =>
      [...this.#processes].find(([, child]) => child.exitCode !== null || child.signalCode !== null)?.[0];
    try {
      return await eventually(() => (dead() ? Promise.reject(new Hopeless()) : check()));
    } catch {
      const culprit = dead() ?? program;
      const tail = readFileSync(this.#logOf(culprit), 'utf8').trimEnd().split('\n').slice(-10).join('\n');
      const what = dead() ? 'exited' : 'did not become ready';
      throw new UserError(`The node did not start: ${culprit} ${what}. Its log ends:\n${tail}`, 1);
    }
  }

  #logOf(program: string): string {
    return join(this.scratch.path, `${basename(program)}.log`);
  }
}
