import { existsSync, readdirSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { Isolation } from './level.js';
import { isWithin, isWritable, outermost, realPath, type Place } from './paths.js';

const SCRATCH = ['/tmp', '/var/tmp', '/dev/shm'];
const PUBLIC_PARTS = ['namespace', 'ca.crt'];

/** A file or folder that a run may not read. In a folder, the files that `keep` names stay readable. */
export interface Secret {
  path: string;
  keep: string[];
}

/** What one run may not see, and which of its folders are private. */
export interface Confinement {
  hide: Secret[];
  /** What this level cannot hide. */
  visible: string[];
  /** HOME is replaced by a folder of the run's own, with links to the contents `of` the real one. */
  standInHome?: { of?: string };
}

const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

function homeOf({ env }: Place): string | undefined {
  const home = env.HOME ? realPath(env.HOME) : '/';
  return home !== '/' && isFolder(home) ? home : undefined;
}

/** The folders that `namespaces` makes private. Ansible takes `~` from the user database, so that home counts too. */
export function privateFolders(place: Place): string[] {
  const named = [...SCRATCH, place.env.TMPDIR, homeOf(place), accountHome()];
  const folders = named.flatMap((path) => (path ? [realPath(resolve(place.cwd, path))] : []));
  return outermost(folders.filter((path) => path !== '/' && isFolder(path)));
}

function accountHome(): string | undefined {
  try {
    const { homedir } = userInfo();
    return isWritable(homedir) ? homedir : undefined;
  } catch {
    return undefined;
  }
}

/** A mounted token is rotated by swapping the folder behind its link, so its whole volume is hidden. */
export function credentialSecrets(credentials: string[]): Secret[] {
  const secrets = credentials.map((path): Secret => {
    if (isFolder(path)) return { path: realPath(path), keep: PUBLIC_PARTS };
    const folder = dirname(path);
    if (!existsSync(join(folder, '..data'))) return { path: realPath(path), keep: [] };
    const isPublic = (name: string): boolean =>
      !name.startsWith('..') && (PUBLIC_PARTS.includes(name) || !credentials.includes(join(folder, name)));
    return {
      path: realPath(folder),
      keep: readdirSync(folder).filter((name) => name !== basename(path) && isPublic(name)),
    };
  });
  // If two secrets lie in the same volume, the stricter rule applies to it.
  return secrets.filter(
    (secret) =>
      secret ===
      secrets.filter(({ path }) => path === secret.path).sort((a, b) => a.keep.length - b.keep.length)[0],
  );
}

export function confine(level: Isolation, secrets: Secret[], landlock: boolean, place: Place): Confinement {
  const home = homeOf(place);
  if (level === 'namespaces') return { hide: secrets, visible: [], standInHome: home ? undefined : {} };
  const present = secrets.filter(({ path }) => existsSync(path));
  if (level === 'none' || !landlock) return { hide: [], visible: present.map(({ path }) => path) };
  // To hide a secret, Landlock must also hide any file that a playbook later creates in a folder above it.
  const shared = [...SCRATCH, ...[place.cwd].filter((cwd) => cwd !== '/' && isWritable(cwd))];
  const written = (level === 'folders' ? ['/dev/shm'] : shared).map(realPath);
  const canHide = ({ path }: Secret): boolean => !written.some((folder) => isWithin(path, folder));
  const hide = present.filter(canHide);
  return {
    hide,
    visible: present.filter((secret) => !canHide(secret)).map(({ path }) => path),
    standInHome:
      level === 'exclusive' && home && hide.some(({ path }) => isWithin(path, home))
        ? { of: home }
        : undefined,
  };
}
