import { chmodSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Logger } from 'pino';
import { messageOf } from '../../../shared/errors.js';
import type { Target } from '../../../shared/watches/watch.js';
import { confine, credentialSecrets, privateFolders, type Confinement } from '../isolation/confinement.js';
import { playbookEnvironment } from './environment.js';
import { ForkServer } from './fork-server.js';
import { pythonCommand, type Place } from './interpreter.js';
import type { Engine, Isolation } from './job.js';
import { chooseLevel, describeLevel } from '../isolation/level.js';
import { isWithin, realPath, removeTree } from '../isolation/paths.js';
import { Runs } from './runs.js';
import { noteContents } from '../isolation/sweep.js';
import { createWorkDir, type WorkDir } from '../isolation/work-dir.js';

export interface EngineOptions extends Place {
  isolation: 'auto' | Isolation;
  engine: 'fast' | 'stock';
  /** What the runs will execute, so that it can be prepared. */
  targets: Target[];
  /** Files or folders that a run may not read, unless its job says `exposeCredential`. */
  credentials: string[];
  /** Always hidden, and never swept. */
  hidden: string[];
  log: Logger;
}

/** Starts the warm parent and settles the isolation level. The caller limits how many runs are active. */
export async function startEngine(options: EngineOptions): Promise<Engine> {
  const { cwd, engine, targets } = options;
  const python = await pythonCommand(options);
  const workDir = await createWorkDir(options);
  const env = { ...playbookEnvironment(options.env), ANSIBLE_LOCAL_TEMP: join(workDir.path, 'parent') };
  const settings = { cwd, engine, targets, private: privateFolders(options) };
  const forks = new ForkServer(python, { cwd, env }, workDir.path, settings);
  const release = async (): Promise<void> => {
    await forks.close();
    await removeTree(workDir.path);
  };
  try {
    return await assemble(options, workDir, forks, release);
  } catch (error) {
    await release();
    throw error;
  }
}

async function assemble(
  options: EngineOptions,
  workDir: WorkDir,
  forks: ForkServer,
  release: () => Promise<void>,
): Promise<Engine> {
  const { cwd, env, log } = options;
  const { installation, landlock, stockBecause } = await forks.start();
  const level = await chooseLevel(options.isolation, forks);
  const { isolation } = level;
  const credentials = credentialSecrets(options.credentials.map((path) => resolve(cwd, path)));
  const folders = [...workDir.roots, ...options.hidden.map((path) => realPath(resolve(cwd, path)))];
  const confinement = (exposeCredential: boolean): Confinement => {
    const secrets = [
      ...folders.map((path) => ({ path, keep: [] })),
      ...(exposeCredential ? [] : credentials),
    ];
    return confine(isolation, secrets, landlock, options);
  };

  const disposable = isolation === 'exclusive' ? (env.SOLOIST_DISPOSABLE_DIRS ?? '').split(/[:,]/) : [];
  const swept = disposable.filter((path) => path.trim()).map((path) => realPath(resolve(cwd, path.trim())));
  const sweep = noteContents(swept, [...folders, ...credentials.map(({ path }) => path)], (path, error) =>
    log.warn(`Could not remove ${path} after a run: ${messageOf(error)}`),
  );
  // Run folders have random names, so one that cannot be listed cannot be found.
  if (isolation === 'exclusive') chmodSync(workDir.path, 0o300);

  const { visible } = confinement(false);
  const visibleCredentials = visible.filter((path) => !folders.includes(path));
  const visibleFolders = visible.filter(
    (path) => folders.includes(path) && (!workDir.roots.includes(path) || isWithin(workDir.path, path)),
  );
  log[visibleCredentials.length > 0 ? 'warn' : 'info'](
    { isolation },
    describeLevel(level, { landlock, swept, visibleCredentials, visibleFolders }),
  );
  if (stockBecause) log.warn(`Every task takes Ansible's stock path: ${stockBecause}.`);

  const runs = new Runs({ forks, isolation, workDir: workDir.path, confinement, sweep, log }, level.child);
  return {
    installation,
    isolation,
    workDir: workDir.path,
    run: (job, signal) => runs.run(job, signal),
    close: () => runs.close().then(release),
  };
}
