// How many runs a pod takes at a time, and so how it keeps them apart.
import type { Watch } from '../../shared/watches/watch.js';
import type { Deployment, Isolation } from './deployment.js';

/**
 * Knative fills an instance up to this before it starts another. An exclusive instance that claimed more would be
 * sent events that it can only refuse, and its quick refusals would not count as load.
 */
export function runsPerInstance({ isolation }: Deployment, { soloist }: Watch): number {
  return isolation === 'exclusive' ? 1 : soloist.concurrency;
}

/** A pod that takes one run at a time needs nothing of the image or the kernel. */
export function isolationFor({ isolation }: Deployment, runs: number): Isolation {
  return isolation ?? (runs > 1 ? 'folders' : 'exclusive');
}

/** The most runs that any one pod of the deployment takes at a time. */
export function mostRunsInOnePod(deployment: Deployment): number {
  const runs = (watch: Watch): number => runsPerInstance(deployment, watch);
  if (!deployment.knative) return deployment.watches.reduce((sum, watch) => sum + runs(watch), 0);
  return Math.max(1, ...deployment.watches.filter(({ soloist }) => soloist.execution !== 'job').map(runs));
}
