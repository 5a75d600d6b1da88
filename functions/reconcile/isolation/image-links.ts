// In Soloist's image /tmp, /var/tmp and /opt are links that all pass through one more, the switch. As shipped it leads to
// the real folders. Under `folders` it leads to a descriptor, on which each run holds folders of its own.
import { randomUUID } from 'node:crypto';
import { lstatSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isWritable, realPath } from './paths.js';

/** The real folders, laid out like the root. */
export const SHARED = '/var/lib/soloist/shared';
export const SWITCH = '/var/lib/soloist/switch';
/** What each run gets a copy of. */
export const LINKED = ['/tmp', '/var/tmp', '/opt/ansible'];
const VIEW = join(SWITCH, 'view');
const DESCRIPTOR = '/proc/self/fd/900';

/** The name that users know for a real path: /tmp, for /var/lib/soloist/shared/tmp. */
export function publicName(path: string): string {
  return path.startsWith(`${SHARED}/`) ? path.slice(SHARED.length) : path;
}

/** A volume on the switch's folder starts empty, and until this is called the Pod has no /tmp. */
export function restoreLinks(): void {
  if (isWritable(SWITCH) && !lstatSync(VIEW, { throwIfNoEntry: false })) point('../shared');
}

/** Why the links cannot be switched, with the remedy, if they cannot. */
export function linksProblem(): string | undefined {
  if (lstatSync(VIEW, { throwIfNoEntry: false })?.isDirectory())
    return `a volume was mounted through the link ${VIEW}; mount it at its real path, below ${SHARED}`;
  const stray = LINKED.find((path) => realPath(path) !== SHARED + path);
  if (stray) return `${stray} is not one of the links that Soloist's image has; build on that image`;
  if (!isWritable(SWITCH)) return `the root is read-only; mount an emptyDir at ${SWITCH}`;
  if (realPath(DESCRIPTOR) !== SHARED)
    return "Soloist's library was not loaded; restore its line in /etc/ld.so.preload";
  return undefined;
}

/**
 * This is never undone. Another Soloist in this container may have runs that depend on it, and other processes still
 * reach the real folders.
 */
export function switchToDescriptor(): void {
  point(DESCRIPTOR);
}

function point(target: string): void {
  const next = join(SWITCH, randomUUID());
  symlinkSync(target, next);
  renameSync(next, VIEW);
}
