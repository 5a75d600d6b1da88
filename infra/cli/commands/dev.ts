import { existsSync, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { quote } from 'shlex';
import { UserError } from '../../../shared/errors.js';
import { withStage, type Stage } from '../../local/operator.js';
import type { Tethered } from '../../local/tether.js';
import { onPath } from '../../local/tools.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs the operator in `dir` on a local cluster until a signal comes. `runArgs` go to `soloist run`. */
export async function dev(dir: string, runArgs: string[]): Promise<number> {
  const folder = resolve(dir);
  checkFolder(folder, runArgs);
  return withStage(folder, async (stage) => {
    const operator = await stage.run(runArgs, ['ignore', 'inherit', 'inherit']);
    const ended = untilEnded(operator);
    introduce(stage, folder);
    return ended;
  });
}

function checkFolder(folder: string, runArgs: string[]): void {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) {
    throw new UserError(`${folder} is not a folder. Name the one that holds the operator's watches.yaml.`);
  }
  if (runArgs.some((arg) => /^--watches-file(=|$)/.test(arg)) || existsSync(join(folder, 'watches.yaml')))
    return;
  throw new UserError(
    `There is no watches.yaml in ${folder}. Name the operator's folder, or pass --watches-file.`,
  );
}

function introduce({ cluster, crds, path }: Stage, folder: string): void {
  // `soloist plan` needs Ansible. These go last, so that they hide none of the user's programs.
  const fetched = ['kubectl', 'ansible-playbook']
    .filter((program) => !onPath(program))
    .flatMap((program) => path.split(delimiter).find((entry) => onPath(program, entry)) ?? []);
  const lines = [
    crds.length > 0 ? `Applied ${crds.join(', ')}.` : `Found no CRD in ${folder}: apply yours with kubectl.`,
    'The cluster has no kubelet, so Pods stay Pending. Ctrl-C removes it. To use it from another terminal:',
    `  export KUBECONFIG=${quote(cluster.kubeconfig)}`,
    ...(fetched.length > 0 ? [`  export PATH="$PATH":${quote(fetched.join(delimiter))}`] : []),
  ];
  process.stderr.write(`${lines.join('\n')}\n`);
  process.stdout.write(`${cluster.kubeconfig}\n`);
}

/** The first signal lets the runs finish, and a second does not wait for them. */
async function untilEnded(operator: Tethered): Promise<number> {
  let asked = false;
  const stop = (): void => {
    if (asked) return void operator.kill();
    asked = true;
    operator.child.kill('SIGTERM');
    process.stderr.write('Stopping. Press Ctrl-C again not to wait for runs.\n');
  };
  for (const signal of SIGNALS) process.on(signal, stop);
  const code = await operator.exited;
  for (const signal of SIGNALS) process.off(signal, stop);
  return asked ? 0 : (code ?? 1);
}
