import { readWatched } from '../../../shared/kube/read.js';
import { apiVersionOf } from '../../../shared/watches/watch.js';
import type { Instance } from '../run/instance.js';

const EVERY_MS = 30_000;
const AT_A_TIME = 50;

/** No event tells a function that a resource is gone, so it asks about a few of those that it has logs of, in turn. */
export function sweepLogs({ runLogs, subjects, connection }: Instance, signal: AbortSignal): void {
  let position = 0;
  async function sweep(): Promise<void> {
    const all = runLogs.resources();
    if (position >= all.length) position = 0;
    for (const resource of all.slice(position, (position += AT_A_TIME))) {
      const subject = subjects.find(
        ({ watch }) => watch.kind === resource.kind && apiVersionOf(watch) === resource.apiVersion,
      );
      if (!subject) continue;
      const kind = await connection.discovery.kind(subject.watch);
      if (!(await readWatched(connection.kube, kind, resource))) await runLogs.remove(resource);
    }
  }
  const timer = setInterval(() => void sweep().catch(() => undefined), EVERY_MS);
  signal.addEventListener('abort', () => clearInterval(timer));
}
