import { setTimeout as sleep } from 'node:timers/promises';
import { sweepLogs } from '../../../functions/reconcile/logs/sweeper.js';
import { Overflow } from '../../../functions/reconcile/overflow.js';
import type { Watch } from '../../../shared/watches/watch.js';
import { readSetting } from '../../operator/assemble.js';
import { serveEndpoints } from '../../operator/endpoints.js';
import type { OperatorFlags } from '../flags.js';
import { withFunction } from '../../operator/function.js';
import { listen } from '../../operator/listen.js';
import { passOnTo } from '../../operator/pass-on.js';
import { portIn } from '../../operator/port.js';
import { serveUserMetrics } from '../../operator/probes.js';
import { stopSignal } from '../../operator/signals.js';

/** Short of Knative's default of 300 s, after which it would answer 504 in our place. */
const REQUEST_TIMEOUT_MS = 280_000;

export interface ServeFlags extends OperatorFlags {
  overflowTo?: string;
}

export async function serve(flags: ServeFlags): Promise<number> {
  const setting = await readSetting(flags, 'function');
  const { env, log } = setting;
  const wantedPort = portIn(env) ?? 8080;
  const overflow = flags.overflowTo === undefined ? undefined : new Overflow(passOnTo(flags.overflowTo, log));
  const stop = stopSignal(log);
  const concurrencyOf = (watch: Watch): number =>
    flags.concurrency ?? flags.maxConcurrentReconciles ?? watch.soloist.concurrency;
  // Loaded while Ansible is.
  const http = sleep(50).then(() => import('../../../functions/reconcile/http.js'));

  return withFunction(setting, concurrencyOf, async ({ instance, reconciler }) => {
    const { metrics } = instance;
    const server = (await http).functionServer({
      reconciler,
      metrics,
      overflow,
      requestTimeoutMs: flags.requestTimeout ?? REQUEST_TIMEOUT_MS,
    });
    const ports = await serveEndpoints(setting, metrics, () => !reconciler.draining);
    await serveUserMetrics(metrics, log);
    log.info({ port: await listen(server, flags.host, wantedPort, 'PORT'), ...ports }, 'ready');
    const sweeping = new AbortController();
    sweepLogs(instance, sweeping.signal);
    await stop;
    sweeping.abort();
    // It goes on listening, so that new events get their 503.
    await reconciler.drain(flags.gracefulShutdownTimeout);
    await Promise.race([new Promise((closed) => server.close(closed)), sleep(200)]);
    return 0;
  });
}
