// Removes what runs have left in the disposable folders, under a level where they share them.
import { lstatSync, readdirSync, readFileSync, rmSync, writeFileSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { systemClock } from '../../../shared/clock.js';
import { mountPoints } from './mounts.js';
import { isWithin, isWritable, removeTree } from './paths.js';

/**
 * Lies in each folder while a run is active, and lists what was there before. An emptyDir outlives a container that is
 * killed, and without this the next one could not tell the dead run's files from those that it should keep.
 */
const MARKER = '.soloist-sweep';
/** File times are coarse, so a folder that changed this recently can change again with the same time. */
const SETTLED_MS = 2000;

/** What a folder held. A folder in `names` but not in `folders` is not looked into. */
interface Listing {
  /** While its ctime is still this, nothing has appeared directly in it. */
  changedAt?: number;
  names: Set<string>;
  folders: Map<string, Listing>;
}

interface Stored {
  names: string[];
  folders: [string, Stored][];
}

const storedSchema: z.ZodType<Stored> = z.lazy(() =>
  z.object({ names: z.array(z.string()), folders: z.array(z.tuple([z.string(), storedSchema])) }),
);

export class Sweeper {
  private roots: { root: string; before?: Listing; marker: string }[] = [];

  private constructor(
    private readonly kept: string[],
    private readonly onError: (path: string, error: unknown) => void,
  ) {}

  /** Finishes the sweep of an instance that was killed, then notes what `folders` hold. `spared` is never touched. */
  static async start(folders: string[], spared: string[], onError: Sweeper['onError']): Promise<Sweeper> {
    const roots = folders.filter((root) => !spared.some((kept) => isWithin(root, kept)));
    // A volume's purpose is to keep files, so the sweep does not enter it. A volume that is itself named as
    // disposable is swept separately.
    const volumes = mountPoints().filter((point) =>
      roots.some((root) => point !== root && isWithin(point, root)),
    );
    const sweeper = new Sweeper([...spared, ...volumes], onError);
    for (const root of roots) {
      const before = readMarker(root);
      if (before) await sweeper.sweepRoot(root, before);
      else sweeper.unmark(root);
    }
    sweeper.roots = roots.map((root) => {
      const before = sweeper.note(root);
      return { root, before, marker: before ? JSON.stringify(stored(before)) : '' };
    });
    return sweeper;
  }

  /** To be called before a run begins while no other is active. */
  mark(): void {
    for (const { root, marker } of this.roots.filter(({ root }) => isWritable(root))) {
      try {
        writeFileSync(join(root, MARKER), marker, { mode: 0o600, flag: 'wx' });
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EEXIST') this.onError(root, error);
      }
    }
  }

  /** Removes whatever has appeared since the start. */
  async sweep(): Promise<void> {
    for (const { root, before } of this.roots) await this.sweepRoot(root, before);
  }

  private async sweepRoot(root: string, before: Listing | undefined): Promise<void> {
    for (const path of this.appeared(root, before).filter((path) => path !== join(root, MARKER)))
      await removeTree(path).catch((error: unknown) => this.onError(path, error));
    // The marker is removed last, so that the next start repeats a sweep that was cut short.
    this.unmark(root);
  }

  private unmark(root: string): void {
    try {
      if (isWritable(root)) rmSync(join(root, MARKER), { force: true });
    } catch (error) {
      this.onError(join(root, MARKER), error);
    }
  }

  private note(path: string): Listing | undefined {
    const status = folderAt(path);
    if (!status) return undefined;
    const entries = list(path);
    const folders = new Map<string, Listing>();
    for (const { name } of entries.filter((entry) => entry.isDirectory())) {
      const child = this.kept.includes(join(path, name)) ? undefined : this.note(join(path, name));
      if (child) folders.set(name, child);
    }
    const changedAt = systemClock.now() - status.ctimeMs > SETTLED_MS ? status.ctimeMs : undefined;
    return { changedAt, names: new Set(entries.map(({ name }) => name)), folders };
  }

  private appeared(path: string, before: Listing | undefined): string[] {
    const status = folderAt(path);
    if (!status) return [];
    const names = status.ctimeMs === before?.changedAt ? [] : list(path).map(({ name }) => name);
    const fresh = names
      .filter((name) => !before?.names.has(name))
      .map((name) => join(path, name))
      .filter((child) => !this.kept.includes(child))
      .flatMap((child) =>
        this.kept.some((kept) => isWithin(kept, child)) ? this.appeared(child, undefined) : [child],
      );
    const deeper = [...(before?.folders ?? [])]
      .filter(([name]) => !this.kept.includes(join(path, name)))
      .flatMap(([name, folder]) => this.appeared(join(path, name), folder));
    return [...fresh, ...deeper];
  }
}

function stored({ names, folders }: Listing): Stored {
  return { names: [...names], folders: [...folders].map(([name, folder]) => [name, stored(folder)]) };
}

function restored({ names, folders }: Stored): Listing {
  const inside = folders.filter(([name]) => /^(?!\.\.?$)[^/]+$/.test(name));
  return { names: new Set(names), folders: new Map(inside.map(([name, one]) => [name, restored(one)])) };
}

/**
 * A marker is written completely before its run begins. So if it cannot be parsed, no run began, and there is nothing
 * to remove.
 */
function readMarker(root: string): Listing | undefined {
  try {
    const path = join(root, MARKER);
    if (lstatSync(path).uid !== process.getuid?.()) return undefined;
    return restored(storedSchema.parse(JSON.parse(readFileSync(path, 'utf8'))));
  } catch {
    return undefined;
  }
}

function folderAt(path: string): Stats | undefined {
  try {
    const status = lstatSync(path);
    return status.isDirectory() ? status : undefined;
  } catch {
    return undefined;
  }
}

function list(path: string): { name: string; isDirectory(): boolean }[] {
  try {
    return readdirSync(path, { withFileTypes: true });
  } catch {
    return [];
  }
}
