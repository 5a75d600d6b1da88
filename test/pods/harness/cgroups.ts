/** A node's cgroups. Its cgroup namespace shows them as the root, which is where kubelet and runc expect to work. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { onOwnDeath } from '../../../infra/local/tether.js';
import { execute } from './programs.js';

const TOP = '/sys/fs/cgroup';

/** A cgroup can be removed only once its last process has ended, which takes a moment after the kill. */
const REMOVE = `for folder; do
  tries=0
  while [ -d "$folder" ] && [ $((tries += 1)) -le 300 ]; do
    find "$folder" -depth -type d -exec rmdir {} + 2>/dev/null || sleep 0.2
  done
done`;

/** The weight of four processes, where a new cgroup would get that of one. */
const CPU_WEIGHT = { 'cpu.shares': '4096', 'cpu.weight': '400' };

interface Hierarchy {
  /** Where the node's cgroup is made. */
  parent: string;
  /** `NAME:OPTIONS` for a v1 hierarchy, which the node mounts again as /sys/fs/cgroup/NAME. */
  mount?: string;
}

export class Cgroups {
  readonly mounts: string[];
  /** Where a process goes to be part of the node. */
  folders: string[];
  readonly #tops: string[];
  readonly #callOff: () => void;

  constructor(name: string) {
    const hierarchies = existsSync(join(TOP, 'cgroup.controllers')) ? [{ parent: TOP }] : ownHierarchies();
    this.mounts = hierarchies.flatMap(({ mount }: Hierarchy) => mount ?? []);
    this.folders = this.#tops = hierarchies.map(({ parent }) => join(parent, name));
    this.#callOff = onOwnDeath(REMOVE, ...this.#tops);
    for (const folder of this.#tops) create(folder);
  }

  /** In cgroup v2, a cgroup that hands controllers to its children may hold no process. So ours move down. */
  makeRoomForPods(): void {
    if (this.mounts.length > 0) return;
    const top = this.#tops[0]!;
    const leaf = join(top, 'system');
    mkdirSync(leaf);
    for (const pid of words(join(top, 'cgroup.procs'))) writeFileSync(join(leaf, 'cgroup.procs'), pid);
    const controllers = words(join(top, 'cgroup.controllers')).map((controller) => `+${controller}`);
    writeFileSync(join(top, 'cgroup.subtree_control'), controllers.join(' '));
    this.folders = [leaf];
  }

  async remove(): Promise<void> {
    await execute('/bin/sh', ['-c', REMOVE, 'sh', ...this.#tops]);
    this.#callOff();
  }
}

/**
 * The v1 hierarchies that are mounted, each with this process's cgroup, so that its limits hold for the node too.
 * Mounting any other would create it for the whole machine. Under v2 our own cgroup holds processes, and cannot serve.
 */
function ownHierarchies(): Hierarchy[] {
  const mounts = lines('/proc/self/mountinfo')
    .filter((line) => line.includes(' - cgroup '))
    .map((line) => line.split(' '))
    .map((fields) => ({ root: fields[3]!, point: fields[4]!, options: fields.at(-1)!.split(',') }));
  return lines('/proc/self/cgroup').flatMap((line) => {
    const [, controllers = '', ...path] = line.split(':');
    const found = mounts.find(({ options }) => options.includes(controllers.split(',')[0]!));
    if (!found) return [];
    const options = controllers.startsWith('name=') ? `none,${controllers}` : controllers;
    const parent = join(found.point, relative(found.root, path.join(':')));
    return { parent, mount: `${basename(found.point)}:${options}` };
  });
}

function create(folder: string): void {
  mkdirSync(folder);
  for (const [file, weight] of Object.entries(CPU_WEIGHT)) {
    if (existsSync(join(folder, file))) writeFileSync(join(folder, file), weight);
  }
  // A new v1 cpuset has no CPU and no memory, and admits no process.
  if (!existsSync(join(folder, 'cpuset.effective_cpus'))) return;
  for (const file of ['cpuset.cpus', 'cpuset.mems'])
    writeFileSync(join(folder, file), readFileSync(join(folder, '..', file)));
}

function lines(file: string): string[] {
  return readFileSync(file, 'utf8').trim().split('\n');
}

function words(file: string): string[] {
  return readFileSync(file, 'utf8').split(/\s+/).filter(Boolean);
}
