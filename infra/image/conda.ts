/** The parts of the image that come from conda-forge, each placed where it will lie in the image. */
import { cp, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ANSIBLE, MODULE_LIBRARIES } from '../local/tools.js';
import { call } from './programs.js';

/** conda-forge has no 2.18. */
export const CORES = { '2.17': '2.17.6', '2.19': '2.19.3', '2.20': '2.20.3' };
export type Core = keyof typeof CORES;

export interface Environment {
  /** Its folder in the image. */
  prefix: string;
  packages: string[];
  /** Paths below the prefix that nothing in the image needs. */
  unused: string[];
}

const UNUSED = ['etc/conda', 'man', 'share/doc', 'share/info', 'share/man'];

export const RUNTIME: Environment = {
  prefix: '/usr/local/lib/soloist/runtime',
  packages: ['nodejs=22', 'tini'],
  unused: [...UNUSED, 'include', 'lib/node_modules', 'bin/npm', 'bin/npx', 'bin/corepack'],
};

export function ansibleEnvironment(core: Core): Environment {
  return {
    prefix: '/usr/local/lib/ansible',
    packages: [...MODULE_LIBRARIES, 'pip', `ansible-core=${CORES[core]}`],
    unused: UNUSED,
  };
}

/** conda-forge has kubernetes.core only inside the bundle of all collections. */
export const BUNDLE = ANSIBLE.packages.filter((name) => name.startsWith('ansible='));

/** `root` stands for the image's `/`. */
export async function placeEnvironment(
  { prefix, packages, unused }: Environment,
  root: string,
): Promise<void> {
  const folder = join(root, prefix);
  await create(folder, packages, [`--relocate-prefix=${prefix}`]);
  const archives = (await readdir(join(folder, 'lib'))).filter((name) => name.endsWith('.a'));
  for (const path of [...unused, ...archives.map((name) => `lib/${name}`)]) {
    await rm(join(folder, path), { recursive: true, force: true });
  }
  await forgetThisMachine(join(folder, 'conda-meta'));
}

export async function placeKubernetesCore(root: string, scratch: string): Promise<void> {
  const bundle = join(scratch, 'bundle');
  await create(bundle, [...BUNDLE, 'python=3.12'], ['--no-deps']);
  const collection = 'ansible_collections/kubernetes/core';
  const target = join(root, 'usr/share/ansible/collections', collection);
  await mkdir(target, { recursive: true });
  await cp(join(bundle, 'lib/python3.12/site-packages', collection), target, {
    recursive: true,
    verbatimSymlinks: true,
  });
}

async function create(folder: string, packages: string[], options: string[]): Promise<void> {
  await call(`install ${packages.join(' ')} from conda-forge`, [
    'micromamba',
    ...['create', '--yes', '--quiet', '--override-channels', '--channel=conda-forge'],
    // The files are changed afterwards, which a hard link would pass on to micromamba's cache.
    '--always-copy',
    // Python compiled here would name this folder, so it is compiled in the image.
    ...['--no-pyc', `--prefix=${folder}`, ...options, ...packages],
  ]);
}

/** Scanners read which packages these are. The rest of each entry names this machine's folders and mirror. */
async function forgetThisMachine(entries: string): Promise<void> {
  for (const file of await readdir(entries)) {
    const path = join(entries, file);
    if (file.endsWith('.json')) {
      const entry: unknown = JSON.parse(await readFile(path, 'utf8'));
      await writeFile(path, JSON.stringify(entry, ['name', 'version', 'build', 'license', 'sha256']));
    } else await rm(path, { recursive: true });
  }
}
