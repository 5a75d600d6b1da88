// The `folders` level: whether it can work here, and what a run then gets a copy of.
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LINKED, linksProblem, publicName, SHARED, SWITCH } from './image-links.js';
import { mountPoints } from './mounts.js';
import { isWithin, isWritable, outermost, realPath, type Place } from './paths.js';

const PRIVATE = LINKED.map((path) => SHARED + path);
/** A run cannot write in these folders, except in the part that is its own. */
const OURS = [SWITCH, '/var/cache/soloist'];
/** Deep enough for /data, /var/log/app and /usr/local/app. A walk of the whole image would slow every start. */
const SEARCH_DEPTH = 3;

/** By their real paths. */
export interface Copies {
  private: string[];
  /** Volumes that are mounted below the private folders. Their purpose is to keep files, so they stay shared. */
  volumes: string[];
}

export function isPrivate(path: string): boolean {
  return PRIVATE.some((folder) => isWithin(path, folder));
}

export function copies(): Copies {
  const below = mountPoints().filter((point) => isPrivate(point) && !PRIVATE.includes(point));
  return { private: PRIVATE, volumes: outermost(below) };
}

/** Why the level cannot work here, with the remedy, if it cannot. */
export function foldersProblem({ cwd, env }: Place, hasLandlock: boolean): string | undefined {
  const problem = linksProblem();
  if (problem) return problem;
  if (!hasLandlock)
    return 'Landlock is missing or refused; use nodes with Linux 5.19 or later that enable it';
  if (!isPrivate(realPath(resolve(cwd, env.HOME || '/'))))
    return `HOME is ${env.HOME || 'not set'}, which cannot be made private; set it to /opt/ansible`;
  if (!isPrivate(cwd) && isWritable(cwd))
    return `the working directory ${publicName(cwd)} is writable and cannot be made private; move it to /opt/ansible`;
  return undefined;
}

/** A volume over a private folder may be there for another container to read, so `auto` does not hide it. */
export function volumeProblem(): string | undefined {
  const volume = mountPoints().find(
    (point) => isWithin(point, SHARED) && PRIVATE.some((folder) => isWithin(folder, point)),
  );
  return (
    volume &&
    `${publicName(volume)} is a volume; remove it, or pass --isolation folders to give each run a copy of it`
  );
}

/**
 * Other folders that the operator's image has made writable. Playbooks may rely on them, so they stay writable and
 * shared.
 */
export function writableElsewhere(): string[] {
  const mounts = new Set(mountPoints());
  const search = (folder: string, depth: number): string[] => {
    if (depth > 0 && (mounts.has(folder) || isPrivate(folder) || OURS.includes(folder))) return [];
    if (isWritable(folder)) return [publicName(folder)];
    return depth < SEARCH_DEPTH ? foldersIn(folder).flatMap((child) => search(child, depth + 1)) : [];
  };
  return outermost([...search('/', 0), ...search(join(SHARED, 'opt'), 1)]);
}

function foldersIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
  } catch {
    return [];
  }
}
