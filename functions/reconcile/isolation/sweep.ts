import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { isWithin, removeTree } from './paths.js';

/** File times are coarse, so a folder that changed this recently can change again with the same time. */
const SETTLED_MS = 2000;

interface Folder {
  changedAt: number | undefined;
  names: Set<string>;
  folders: Map<string, Folder>;
}

/** Notes what `roots` hold now. The function that it returns removes whatever has appeared since, but `spared`. */
export function noteContents(
  roots: string[],
  spared: string[],
  onError: (path: string, error: unknown) => void,
): () => Promise<void> {
  const isSpared = (path: string): boolean => spared.includes(path);

  function note(path: string, status: Stats): Folder {
    const names = list(path);
    const folders = new Map<string, Folder>();
    for (const { name } of names.filter((entry) => entry.isDirectory())) {
      const child = folderAt(join(path, name));
      // Another device is a volume, which is there to keep things.
      if (child?.dev === status.dev && !isSpared(join(path, name)))
        folders.set(name, note(join(path, name), child));
    }
    const changedAt = Date.now() - status.ctimeMs > SETTLED_MS ? status.ctimeMs : undefined;
    return { changedAt, names: new Set(names.map(({ name }) => name)), folders };
  }

  function appeared(path: string, before: Folder | undefined): string[] {
    const status = folderAt(path);
    if (!status) return [];
    const names = status.ctimeMs === before?.changedAt ? [] : list(path).map(({ name }) => name);
    const fresh = names
      .filter((name) => !before?.names.has(name))
      .map((name) => join(path, name))
      .filter((child) => !isSpared(child))
      .flatMap((child) =>
        spared.some((kept) => isWithin(kept, child)) ? appeared(child, undefined) : [child],
      );
    const deeper = [...(before?.folders ?? [])].flatMap(([name, folder]) =>
      appeared(`${path}/${name}`, folder),
    );
    return [...fresh, ...deeper];
  }

  const noted = roots
    .filter((root) => !spared.some((kept) => isWithin(root, kept)))
    .map((root) => {
      const status = folderAt(root);
      return { root, before: status && note(root, status) };
    });
  return async () => {
    for (const path of noted.flatMap(({ root, before }) => appeared(root, before))) {
      await removeTree(path).catch((error: unknown) => onError(path, error));
    }
  };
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
