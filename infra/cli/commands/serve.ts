import { sleep } from '../../../shared/clock.js';
import type { Launch } from '../../../functions/reconcile/ansible/process/launch.js';
import { readSetting } from '../../operator/assemble.js';
import { listen } from '../../operator/listen.js';
import type { OperatorFlags } from '../../operator/options.js';
import { portIn } from '../../operator/port.js';
import { functionServer } from '../../operator/server.js';
import { withServing } from '../../operator/serving.js';
import { stopSignal } from '../../operator/signals.js';

/** The function alone, behind Soloist's own server. */
export async function serve(flags: OperatorFlags, launched?: Launch): Promise<number> {
  const setting = { ...(await readSetting(flags, 'function')), launched };
  const { env, log, clock } = setting;
  const wantedPort = portIn(env) ?? 8080;
  const stop = stopSignal(log);

  return withServing(setting, async (options, ports) => {
    const server = functionServer(options);
    log.info({ port: await listen(server, flags.host, wantedPort, 'PORT'), ...ports }, 'ready');
    await stop;
    // The server keeps listening while runs finish, so that new events are answered with 503.
    await options.reconciler.drain(flags.gracefulShutdownTimeout);
    await Promise.race([new Promise((closed) => server.close(closed)), sleep(clock, 200)]);
    return 0;
  });
}
