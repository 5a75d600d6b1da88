import { createHash, randomBytes } from 'node:crypto';
import { existsSync, lstatSync } from 'node:fs';
import { chmod, mkdir, realpath, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { messageOf, UserError } from '../../shared/errors.js';
import { onOwnDeath } from './tether.js';

export interface Scratch {
  path: string;
  remove(): Promise<void>;
  /** Lets the folder outlive this process. */
  keep(): void;
}

/** Root's cache is outside its home, so that the tools also serve a process that drops to another user. */
export function cacheDir(env: NodeJS.ProcessEnv = process.env): string {
  if (env.SOLOIST_CACHE_DIR) return resolve(env.SOLOIST_CACHE_DIR);
  if (process.getuid?.() === 0) return '/var/cache/soloist';
  return join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'soloist');
}

/** Makes a new folder in the cache, which goes when this process does. `prefix` is like `clusters/c-`. */
export async function scratchDir(prefix: string, mode: number): Promise<Scratch> {
  const path = join(cacheDir(), prefix + randomBytes(6).toString('hex'));
  // The guard that removes the folder starts before the folder exists, so a kill cannot leave it behind. It pauses
  // first, so that the processes which write there have ended.
  const keep = onOwnDeath('sleep 1; rm -rf "$1"', path);
  try {
    await mkdir(join(path, '..'), { recursive: true });
    await mkdir(path, { mode: 0o700 });
  } catch (error) {
    keep();
    throw new UserError(
      `Cannot write to the cache: ${messageOf(error)}. Set SOLOIST_CACHE_DIR to a folder that you can write to.`,
    );
  }
  await chmod(path, mode);
  return {
    path,
    keep,
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      keep();
    },
  };
}

/**
 * The cache's folder for `key`, which `fill` fills first if need be. A conda environment cannot be moved, so each
 * attempt has a folder of its own and the first to finish links to it. That takes no lock, and half an
 * installation is never found. `stem` is like `tools/ansible`.
 */
export async function cached(
  stem: string,
  key: string,
  fill: (folder: string) => Promise<void>,
): Promise<string> {
  const name = `${stem}-${createHash('sha256').update(key).digest('hex').slice(0, 8)}`;
  const link = join(cacheDir(), name);
  if (existsSync(link)) return realpath(link);

  const attempt = await scratchDir(`${name}-`, 0o755);
  try {
    await fill(attempt.path);
    // If somebody removed the folder behind an earlier link, that dangling link would keep us from making ours.
    // Only a link that was there is removed: another attempt may make its own at any moment.
    if (lstatSync(link, { throwIfNoEntry: false }) && !existsSync(link)) await rm(link, { force: true });
    await symlink(basename(attempt.path), link);
    attempt.keep();
  } catch (error) {
    await attempt.remove();
    if (!existsSync(link)) throw error;
  }
  return realpath(link);
}
