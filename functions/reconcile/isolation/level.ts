// Settles the level of isolation, by trying it with the mounts and the kernel that this machine has.
import { messageOf, UserError } from '../../../shared/errors.js';
import { foldersProblem, volumeProblem } from './folders.js';
import { switchToDescriptor } from './image-links.js';
import type { Place } from './paths.js';

export type Isolation = 'namespaces' | 'folders' | 'exclusive' | 'none';

/** How a run's first process is to be set up. */
export interface Mechanism {
  isolation: Isolation;
  /** It gets a PID namespace, and a /proc to match. */
  ownProcesses: boolean;
}

interface Machine<Process> extends Place {
  hasLandlock: boolean;
  /** Rejects with the kernel's refusal. */
  fork(mechanism: Mechanism): Promise<Process>;
}

export interface Level<Process = unknown> {
  mechanism: Mechanism;
  /** The process in which the level was tried, and worked. */
  forked: Process;
  /** Why `auto` passed over each stronger level. */
  refusals: { isolation: Isolation; why: string }[];
}

const REMEDY = {
  namespaces:
    'Allow user namespaces and mounts for this process, or use --isolation folders or --isolation exclusive.',
  folders: 'Do that, or use --isolation exclusive.',
};

export async function chooseLevel<Process>(
  wanted: 'auto' | Isolation,
  machine: Machine<Process>,
): Promise<Level<Process>> {
  const refusals: Level['refusals'] = [];
  for (const isolation of ['namespaces', 'folders'] as const) {
    if (wanted !== 'auto' && wanted !== isolation) continue;
    try {
      const tried = isolation === 'namespaces' ? tryNamespaces(machine) : tryFolders(machine, wanted);
      return { ...(await tried), refusals };
    } catch (error) {
      const why = messageOf(error);
      if (wanted !== 'auto')
        throw new UserError(`Isolation by ${isolation} does not work here (${why}). ${REMEDY[isolation]}`);
      refusals.push({ isolation, why });
    }
  }
  return { ...(await attempt(machine, wanted === 'none' ? 'none' : 'exclusive')), refusals };
}

type Proof<Process> = Omit<Level<Process>, 'refusals'>;

async function attempt<Process>(
  machine: Machine<Process>,
  isolation: Isolation,
  ownProcesses = false,
): Promise<Proof<Process>> {
  const mechanism = { isolation, ownProcesses };
  return { mechanism, forked: await machine.fork(mechanism) };
}

/**
 * A container's runtime masks parts of /proc, and the kernel then refuses a new one. With the old /proc a PID namespace
 * would make `ps` and /proc/$$ name the wrong processes, so the run does without both.
 */
async function tryNamespaces<Process>(machine: Machine<Process>): Promise<Proof<Process>> {
  if (process.platform !== 'linux') throw new Error('only Linux has them');
  try {
    return await attempt(machine, 'namespaces', true);
  } catch (error) {
    if (!messageOf(error).startsWith('mounting proc')) throw error;
    return attempt(machine, 'namespaces');
  }
}

async function tryFolders<Process>(
  machine: Machine<Process>,
  wanted: 'auto' | Isolation,
): Promise<Proof<Process>> {
  const problem = foldersProblem(machine, machine.hasLandlock) ?? (wanted === 'auto' && volumeProblem());
  if (problem) throw new Error(problem);
  const proof = await attempt(machine, 'folders');
  switchToDescriptor();
  return proof;
}
