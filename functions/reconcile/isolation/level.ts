import { messageOf, UserError } from '../../../shared/errors.js';
import type { Child, ForkServer } from '../ansible/fork-server.js';
import type { Isolation } from '../ansible/job.js';

export interface Level {
  isolation: Isolation;
  /** The child that proved it. */
  child: Child;
  /** Why `auto` did not get `namespaces`. */
  refusal?: string;
}

/** Tries the level for real, with the mounts that this machine has. */
export async function chooseLevel(wanted: 'auto' | Isolation, forks: ForkServer): Promise<Level> {
  if (wanted === 'exclusive' || wanted === 'none')
    return { isolation: wanted, child: await forks.fork(wanted) };
  try {
    if (process.platform !== 'linux') throw new Error('only Linux has them');
    return { isolation: 'namespaces', child: await forks.fork('namespaces') };
  } catch (error) {
    const refusal = messageOf(error);
    if (wanted === 'auto') return { isolation: 'exclusive', child: await forks.fork('exclusive'), refusal };
    throw new UserError(
      `Isolation by namespaces does not work here (${refusal}). ` +
        'Allow user namespaces and mounts for this process, or use --isolation exclusive.',
    );
  }
}

export interface Exposure {
  landlock: boolean;
  swept: string[];
  visibleCredentials: string[];
  visibleFolders: string[];
}

/** The start-up line: the level, and what it leaves shared or visible. */
export function describeLevel({ isolation, refusal }: Omit<Level, 'child'>, exposure: Exposure): string {
  if (isolation === 'namespaces')
    return 'Isolation: namespaces. Each run has its own /tmp, HOME and processes.';
  if (isolation === 'none')
    return "Isolation: none. Runs share files, and can read the operator's credential.";
  const { landlock, swept, visibleCredentials, visibleFolders } = exposure;
  const visible = [...visibleCredentials, ...visibleFolders].join(', ');
  const why = landlock
    ? 'Landlock cannot hide what lies in a temp folder or the working directory. ' +
      `Move it elsewhere${visibleFolders.length > 0 ? ' (SOLOIST_WORK_DIR sets the work folder)' : ''}`
    : 'hiding needs Landlock, in Linux 5.19 or later';
  return [
    `Isolation: exclusive${refusal ? `, since namespaces do not work here (${refusal})` : ''}.`,
    "Runs of different watches that overlap share /tmp and HOME, and see one another's processes.",
    swept.length > 0
      ? `New files in ${swept.join(', ')} are removed whenever no run is active.`
      : 'Files that a run leaves in /tmp or HOME stay; name folders in SOLOIST_DISPOSABLE_DIRS to have them removed.',
    ...(visible ? [`Playbooks can read ${visible}: ${why}.`] : []),
  ].join(' ');
}
