import { createServer } from 'node:http';
import { describeAnsible } from '../../functions/reconcile/ansible/installation.js';
import { post } from '../../functions/source/delivery.js';
import { UserError } from '../../shared/errors.js';
import { answerProbe } from '../../shared/metrics/routes.js';
import type { Watch } from '../../shared/watches/watch.js';
import { openStore, operatorOf, readSetting } from './assemble.js';
import { watchesNamed } from './configuration.js';
import { serveEndpoints } from './endpoints.js';
import type { OperatorFlags } from './flags.js';
import { lead } from './lead.js';
import { listen } from './listen.js';
import { portIn } from './port.js';
import { stopSignal } from './signals.js';
import { sinkUrl } from './sink.js';

/** Stands in for a `maxScale` of 0, which Knative takes for no limit. */
const UNLIMITED_SCALE = 100;

export async function source(flags: OperatorFlags): Promise<number> {
  const setting = await readSetting(flags, 'source');
  const { env, log } = setting;
  const sinks = sinksOf(flags, setting.watches);
  const wantedPort = portIn(env);
  const stop = stopSignal(log);
  const [ansible, store] = await Promise.all([describeAnsible(setting), openStore(setting)]);
  const capacityOf = ({ soloist }: Watch): number =>
    flags.maxConcurrentReconciles ??
    (flags.isolation === 'exclusive' && soloist.execution !== 'job' ? 1 : soloist.concurrency) *
      (soloist.maxScale || UNLIMITED_SCALE);
  const operator = operatorOf(setting, store, ansible, capacityOf);

  let ready = false;
  const ports = await serveEndpoints(setting, operator.metrics, () => ready);
  const server = createServer(
    ({ url }, response) => void answerProbe(url?.split('?')[0], response, operator.metrics, ready),
  );
  const port = wantedPort === undefined ? undefined : await listen(server, flags.host, wantedPort, 'PORT');
  const leading = await lead(setting, {
    ...operator,
    async deliver({ watch }, message, signal) {
      const receipt = await post(sinks.get(watch) as string, message, signal);
      operator.metrics.answered(receipt.status, receipt.outcome);
      return receipt;
    },
  });
  void leading.ready.then(() => {
    ready = true;
    log.info({ port, ...ports }, 'ready');
  });
  await stop;
  leading.stopSource();
  await leading.resign();
  return 0;
}

function sinksOf(flags: OperatorFlags, watches: Watch[]): Map<Watch, string> {
  const own = new Map<Watch, string>();
  for (const pair of flags.sinkFor ?? []) {
    const [, kind, url] = /^([^=]+)=(.+)$/.exec(pair) ?? [];
    if (!kind) throw new UserError('--sink-for takes KIND=URL, such as Memcached=http://127.0.0.1:8080.');
    for (const watch of watchesNamed(watches, kind, '--sink-for')) own.set(watch, sinkUrl(url));
  }
  return new Map(watches.map((watch) => [watch, own.get(watch) ?? sinkUrl(flags.sink)]));
}
