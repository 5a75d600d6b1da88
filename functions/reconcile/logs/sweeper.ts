import { apiVersionOf } from '../../../shared/kube/kinds.js';
import type { RunLogs } from './run-logs.js';
import type { Operator } from '../../../shared/operator/operator.js';
import { repeat } from '../../../shared/clock.js';
import { readWatched } from '../../../shared/kube/read.js';

const EVERY_MS = 30_000;
const AT_A_TIME = 50;

/** No event tells a function that a resource is gone, so it asks about a few of those that it has logs of, in turn. */
export function sweepLogs(
  { subjects, connection, clock }: Operator,
  runLogs: RunLogs,
  signal: AbortSignal,
): void {
  let position = 0;
  async function sweep(): Promise<void> {
    const all = runLogs.resources();
    if (position >= all.length) position = 0;
    const batch = all.slice(position, (position += AT_A_TIME));
    for (const { watch } of subjects) {
      const own = batch.filter(
        ({ kind, apiVersion }) => kind === watch.kind && apiVersion === apiVersionOf(watch),
      );
      if (own.length === 0) continue;
      const kind = await connection.discovery.kind(watch);
      for (const resource of own)
        if (!(await readWatched(connection.kube, kind, resource))) await runLogs.remove(resource);
    }
  }
  void repeat(clock, EVERY_MS, signal, () => sweep().catch(() => undefined));
}
