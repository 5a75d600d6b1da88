import { createHash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  statSync,
  type BigIntStats,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';

const MiB = 1024 * 1024;
const MAX_ENTRIES = 50_000;
const MAX_DEPTH = 40;
/** Once the budget of bytes is used up, a file counts only by its size and by this many of its first bytes. */
const SAMPLE_BYTES = 4096;

const NEVER_INPUT = new RegExp(
  [
    '/(?:\\.git|\\.hg|\\.svn|node_modules|__pycache__|site-packages|\\.venv|\\.tox|\\.idea|\\.vscode|\\.DS_Store)$',
    // What tools leave in HOME, which is the working directory in the image
    '/(?:\\.cache|\\.\\w+_cache|\\.kube|\\.npm|\\.ansible_async|\\.\\w+_history|\\.viminfo|\\.lesshst)$',
    '/\\.ansible/(?!(?:collections|roles|plugins)(?:/|$))',
    // A mounted ConfigMap's dated folders; its files are reached through their links
    '/\\.\\.[^/]+$',
    '(?:~|\\.sw[a-p]|\\.pyc|\\.retry|/\\.#[^/]*|/#[^/]*#)$',
  ].join('|'),
);
/** Left out unless a role ships it. The watches file counts as the watch that it resolves to, and its schema is for editors. */
const RARELY_INPUT =
  /(?:\.log(?:\.\d+)?(?:\.gz)?|\/nohup\.out|\/watches\.(?:ya?ml|schema\.json)|\/\.?kubeconfig)$/;
const ANSIBLE_NAME =
  /^(?:roles|playbooks|tasks|templates|files|library|collections|module_utils|\w*vars|\w+_plugins|ansible\.cfg)$/;

/** Digests the names and contents of files, in bounded time, the same on every machine that has them. */
export class FileDigest {
  private readonly hash = createHash('sha256');
  private readonly buffer = Buffer.allocUnsafe(64 * 1024);
  private readonly excluded: Set<string | undefined>;
  private readonly visited = new Set<string>();
  /** Small and large files have separate budgets, so that a few binaries do not use up what the roles need. */
  private readonly budget = { small: 128 * MiB, large: 256 * MiB };
  private entries = 0;

  constructor(
    private readonly cwd: string,
    exclude: string[],
  ) {
    // Excluded files are known by inode, so that a link to one is excluded too. That includes our own output, which
    // may be redirected into the project.
    const own = [1, 2].map((descriptor) => quietly(() => fstatSync(descriptor, { bigint: true })));
    const stats = [...own, ...exclude.map((path) => statOf(resolve(cwd, path)))];
    this.excluded = new Set(stats.map((found) => found && inodeOf(found)));
  }

  add(path: string, depth = 0): void {
    this.entries += 1;
    const stats = statOf(path);
    if (!stats || this.excluded.has(inodeOf(stats))) return;
    if (stats.isFile()) this.addFile(path, stats);
    else if (stats.isDirectory() && depth < MAX_DEPTH && !this.visited.has(inodeOf(stats))) {
      this.visited.add(inodeOf(stats));
      for (const child of inputsIn(path)) if (this.entries < MAX_ENTRIES) this.add(child, depth + 1);
    }
  }

  /** A released collection can be huge, and its manifest holds a checksum of its files. */
  addCollections(root: string): void {
    const folder = basename(root) === 'ansible_collections' ? root : join(root, 'ansible_collections');
    for (const collection of inputsIn(folder).flatMap(inputsIn)) {
      const manifest = join(collection, 'MANIFEST.json');
      this.add(existsSync(manifest) ? manifest : collection);
    }
  }

  digest(): string {
    return this.hash.digest('hex');
  }

  private addFile(path: string, stats: BigIntStats): void {
    const size = Number(stats.size);
    const pool = size > MiB ? 'large' : 'small';
    let left = size <= this.budget[pool] ? size : Math.min(size, SAMPLE_BYTES);
    this.budget[pool] -= left;
    this.hash.update(`\0${relative(this.cwd, path)}\0${size}\0${stats.mode & 0o100n}\0`);
    const descriptor = quietly(() => openSync(path, 'r'));
    if (descriptor === undefined) return;
    while (left > 0) {
      const length = Math.min(left, this.buffer.length);
      const count = quietly(() => readSync(descriptor, this.buffer, 0, length, null));
      if (!count) break;
      this.hash.update(this.buffer.subarray(0, count));
      left -= count;
    }
    closeSync(descriptor);
  }
}

function inputsIn(folder: string): string[] {
  const names = quietly(() => readdirSync(folder)) ?? [];
  if (names.includes('pyvenv.cfg') || names.includes('conda-meta')) return [];
  // These are full of other programs' files.
  const crowded = ['/', '/tmp', '/var/tmp', tmpdir()].includes(folder);
  const shipped = /\/(?:files|templates)(?:\/|$)/.test(folder);
  return names
    .filter((name) => !crowded || ANSIBLE_NAME.test(name))
    .sort()
    .map((name) => join(folder, name))
    .filter((path) => !NEVER_INPUT.test(path.slice(Math.max(0, folder.lastIndexOf('/')))))
    .filter((path) => shipped || !RARELY_INPUT.test(path));
}

function statOf(path: string): BigIntStats | undefined {
  return quietly(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
}

function inodeOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

/** Ignores what cannot be read. A playbook cannot read it either, so it cannot change a run. */
function quietly<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
