import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { realpath, rm, symlink } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { UserError } from '../../shared/errors.js';
import { cacheDir, scratchDir } from './cache.js';
import { spawnTethered } from './tether.js';

/** Packages of conda-forge that are installed together. */
interface Toolset {
  name: string;
  packages: string[];
  withoutDependencies?: boolean;
}

export const CONTROL_PLANE: Toolset = {
  name: 'kubernetes',
  packages: ['etcd=3.4.16', 'kubernetes-server=1.34.3', 'kubernetes-client=1.34.3'],
};

export const MODULE_LIBRARIES = [
  'python=3.12',
  'python-kubernetes=35.0.0',
  'jsonpatch=1.33',
  'jmespath=1.1.0',
];

export const ANSIBLE: Toolset = {
  name: 'ansible',
  packages: [...MODULE_LIBRARIES, 'ansible=13.4.0', 'ansible-core=2.20.3'],
};

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'ansible-playbook'];

export function onPath(program: string, path = process.env.PATH ?? ''): boolean {
  return path.split(delimiter).some((folder) => {
    try {
      accessSync(join(folder, program), constants.X_OK);
      return statSync(join(folder, program)).isFile();
    } catch {
      return false;
    }
  });
}

/** A PATH with the control plane, kubectl and Ansible: the present one if it has them all, else with ours in front. */
export async function toolsPath(): Promise<string> {
  const present = process.env.PATH ?? '';
  if (PROGRAMS.every((program) => onPath(program))) return present;
  const prefixes = [await install(CONTROL_PLANE), await install(ANSIBLE)];
  return [...prefixes.map((prefix) => join(prefix, 'bin')), present].join(delimiter);
}

/**
 * Returns the toolset's folder, installing it first if need be. A conda environment cannot be moved, so each
 * attempt has a folder of its own and the first to finish links to it. That takes no lock, and half an
 * installation is never found.
 */
export async function install(toolset: Toolset): Promise<string> {
  const digest = createHash('sha256').update(toolset.packages.join()).digest('hex').slice(0, 8);
  const name = `tools/${toolset.name}-${digest}`;
  const link = join(cacheDir(), name);
  if (existsSync(link)) return join(await realpath(link), 'env');
  requireMicromamba(toolset);

  const attempt = await scratchDir(`${name}-`, 0o755);
  try {
    await micromamba(toolset, join(attempt.path, 'env'));
    // If somebody removed the folder behind an earlier link, that dangling link would keep us from making ours.
    if (!existsSync(link)) await rm(link, { force: true });
    await symlink(basename(attempt.path), link);
    attempt.keep();
  } catch (error) {
    await attempt.remove();
    if (!existsSync(link)) throw error;
  }
  return join(await realpath(link), 'env');
}

function requireMicromamba({ packages }: Toolset): void {
  if (onPath('micromamba')) return;
  throw new UserError(
    `micromamba is needed to fetch ${packages.join(', ')}, and is not on PATH. Install it (\`brew install micromamba\`, or see ` +
      `https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html). ` +
      `\`soloist dev\` and the demo can do without it if all of ${PROGRAMS.join(', ')} are on PATH.`,
  );
}

async function micromamba({ packages, withoutDependencies }: Toolset, prefix: string): Promise<void> {
  process.stderr.write(
    `Fetching ${packages.join(' ')} from conda-forge into ${prefix}. This happens once.\n`,
  );
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  if (withoutDependencies) args.push('--no-deps');
  const { exited } = await spawnTethered('micromamba', [...args, ...packages], { stdio: ['ignore', 2, 2] });
  if ((await exited) !== 0) {
    throw new UserError(
      `micromamba could not install ${packages.join(' ')}; its reason is above. Check the network and the free space, and try again.`,
      1,
    );
  }
}
