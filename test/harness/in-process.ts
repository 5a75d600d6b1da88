// The reconciler in the test's own process, against the real API server, on a paused clock and with any handler.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pino from 'pino';
import { emptyOutcome, type Handler } from '../../functions/reconcile/handler.js';
import { RunLogs } from '../../functions/reconcile/logs/run-logs.js';
import { Reconciler } from '../../functions/reconcile/reconciler.js';
import { kubeconfigText } from '../../infra/local/kubeconfig.js';
import { encodeEvent } from '../../shared/contract/event.js';
import { connect } from '../../shared/kube/connect.js';
import { Metrics } from '../../shared/metrics/metrics.js';
import { Once } from '../../shared/once.js';
import { LeaseStore } from '../../shared/records/lease-store.js';
import { loadWatches } from '../../shared/watches/load.js';
import { eventFor } from './events.js';
import type { Operator, Scope } from './operator.js';
import { PausedClock } from './paused-clock.js';
import type { LogLine } from './soloist.js';

const SUCCEEDS: Handler = { handle: () => Promise.resolve(emptyOutcome()) };

export function inProcess(scope: Scope, operator: Operator, handler = SUCCEEDS, clock = new PausedClock()) {
  const kubeconfig = join(operator.dir, '..', 'in-process.kubeconfig');
  writeFileSync(kubeconfig, kubeconfigText(operator.cluster.access, operator.namespace));
  const connection = connect({ kubeconfig, env: {} }, clock);
  scope.after(() => connection.transport.close());
  const { watches } = loadWatches('watches.yaml', { cwd: operator.dir, env: {} });
  const logs: LogLine[] = [];
  const logsDir = join(operator.dir, '..', 'logs');
  const instance = {
    subjects: watches.map((watch) => ({ watch, periodMs: 0, revision: 'r1', concurrency: 4, verbosity: 0 })),
    namespaces: [operator.namespace],
    connection,
    store: new LeaseStore(connection.kube, operator.namespace, operator.name),
    metrics: new Metrics('0'),
    log: pino({}, { write: (line) => logs.push(JSON.parse(line)) }),
    clock,
    handler,
    runLogs: new RunLogs(logsDir, { clock }),
    stampsOwner: true,
    logsOutput: false,
    once: new Once(),
  };
  const reconciler = new Reconciler(instance);
  const send = (name: string, rest = {}, id?: string): Promise<any> =>
    reconciler.handle(encodeEvent('test', eventFor(operator, name, rest), id));
  return { instance, reconciler, clock, logs, logsDir, send };
}
