import type { StdioOptions } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { stringifyExact } from '../../shared/yaml/exact-json.js';
import { LocalCluster } from './cluster.js';
import { findCrds } from './crds.js';
import { kubectlFor, type Kubectl } from './kubectl.js';
import { spawnTethered, type Tethered } from './tether.js';
import { toolsPath } from './tools.js';

const MAIN = fileURLToPath(new URL('../cli/main.js', import.meta.url));

/** A local cluster that is ready for the operator in one folder. */
export interface Stage {
  cluster: LocalCluster;
  /** The PATH with the tools. */
  path: string;
  kubectl: Kubectl;
  /** The names of the CRDs that were applied. */
  crds: string[];
  /** Starts `soloist run` there. */
  run(args: string[], stdio: StdioOptions): Promise<Tethered>;
}

/** Calls `use` with a cluster that has the CRDs of `dir`, and removes the cluster afterwards. */
export async function withStage<T>(dir: string, use: (stage: Stage) => Promise<T>): Promise<T> {
  const definitions = findCrds(dir);
  const path = await toolsPath();
  process.stderr.write('Starting etcd, kube-apiserver and kube-controller-manager...\n');
  const cluster = await LocalCluster.start({ path });
  try {
    const kubectl = kubectlFor({ kubeconfig: cluster.kubeconfig, path });
    if (definitions.length > 0) {
      const list = stringifyExact({ apiVersion: 'v1', kind: 'List', items: definitions });
      // Client-side apply would copy each schema into an annotation, and large ones do not fit.
      await kubectl(['apply', '--server-side', '-f', '-'], list);
      await kubectl(['wait', '--for=condition=Established', '--timeout=2m', '-f', '-'], list);
    }
    const hidden = [cluster.dir, process.env.SOLOIST_HIDDEN_PATHS].filter(Boolean).join(':');
    const env = { ...process.env, PATH: path, KUBECONFIG: cluster.kubeconfig, SOLOIST_HIDDEN_PATHS: hidden };
    const quiet = ['--health-probe-bind-address=0', '--metrics-bind-address=0'];
    return await use({
      cluster,
      path,
      kubectl,
      crds: definitions.map(({ metadata }) => metadata.name),
      run: (args, stdio) =>
        spawnTethered(process.execPath, [MAIN, 'run', ...quiet, ...args], { cwd: dir, env, stdio }),
    });
  } finally {
    await cluster.stop();
  }
}
