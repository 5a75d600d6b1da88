import { sep } from 'node:path';
import { ansibleHandler } from '../../../functions/reconcile/ansible/ansible-handler.js';
import type { TaskProfile } from '../../../functions/reconcile/ansible/profile.js';
import type { RunOutcome } from '../../../functions/reconcile/handler.js';
import type { OperatorFlags } from '../../operator/options.js';
import { Masker } from '../../../functions/reconcile/logs/masker.js';
import { Planner } from '../../../functions/reconcile/plan/planner.js';
import { callThroughProxy } from '../../../functions/reconcile/run/through-proxy.js';
import { UserError } from '../../../shared/errors.js';
import { connect } from '../../../shared/kube/connect.js';
import { describe, identityOf } from '../../../shared/kube/objects.js';
import { matches } from '../../../shared/watches/selector.js';
import { changesOf, type Change } from '../../inspect/diff.js';
import { configure } from '../../operator/configuration.js';
import type { ClusterFlags } from '../flags.js';
import { engineFor } from '../../operator/function.js';
import { createLogger } from '../../operator/logger.js';
import { note, paint, printable, printJson, table, type Colour } from '../output.js';
import { fileSubject, liveSubject, type PlanSubject } from '../../inspect/plan-subject.js';
import { stopSignal } from '../../operator/signals.js';

export interface PlanFlags extends OperatorFlags, ClusterFlags {
  filename?: string;
  verbose?: boolean;
  profile?: boolean;
  output: 'diff' | 'json';
}

const LINE_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };

export async function plan(words: string[], flags: PlanFlags): Promise<number> {
  if (words.length > 0 === (flags.filename !== undefined))
    throw new UserError('Name one resource: KIND/NAME, or -f FILE.');
  const log = await createLogger({ zapEncoder: 'console', zapLogLevel: flags.verbose ? 'info' : 'error' });
  const configuration = configure(flags, {
    warn: (message: unknown) => note(`warning: ${String(message)}`),
    info: () => undefined,
  });
  const connection = connect({ ...flags, env: configuration.env });
  const subject = await (flags.filename === undefined
    ? liveSubject(connection, configuration.watches, words.join('/'), flags.namespace)
    : fileSubject(connection, configuration.watches, flags.filename, flags.namespace));
  const { watch, kind, resource } = subject;
  const finalizing = isFinalizing(subject);
  note(
    'warning: the playbook really runs. Its writes to the cluster are dry runs, but tasks that act outside the cluster take effect.',
  );

  const planner = new Planner(connection.transport.send);
  // The edit to the resource is the user's own change, so the plan does not list it.
  planner.overlay.assume({ ...kind, ...identityOf(resource) }, resource);
  const masker = new Masker();
  const abort = new AbortController();
  void stopSignal(log).then(() => abort.abort());
  const engine = await engineFor({ ...configuration, watches: [watch] }, flags, connection.secretPaths, log);
  let profile: TaskProfile[] | undefined;
  const onProfile = (slowest: TaskProfile[]): void => void (profile = flags.profile ? slowest : undefined);
  const result = await callThroughProxy(
    ansibleHandler(engine, { ...configuration.ansibleOptions, onProfile }),
    {
      id: 'plan',
      subject: { watch, verbosity: flags.ansibleVerbosity },
      kind,
      resource,
      finalizing,
      preview: true,
      upstream: planner,
      stampsOwner: flags.injectOwnerRef,
      masker,
      clock: connection.kube.clock,
      reporter: {
        log,
        warn: (_reason, message) => note(`warning: ${printable(message)}`),
        output: () => undefined,
      },
      recordMetric: () => undefined,
    },
    abort.signal,
  ).finally(() => engine.close());

  const changes = changesOf(planner.overlay.all(), (text) => masker.text(text));
  if (flags.output === 'json')
    printJson({
      resource: identityOf(resource),
      finalizer: finalizing,
      changes,
      failure: result.failure,
      profile,
    });
  else process.stdout.write(diffText(changes, result) + (profile ? profileText(profile) : ''));
  if (result.failure) note(`The playbook failed, so the plan stops there: ${result.failure.message}`);
  return changes.length > 0 || result.failure ? 1 : 0;
}

function isFinalizing({ watch, resource }: PlanSubject): boolean {
  const { deletionTimestamp, finalizers = [], labels } = resource.metadata;
  if (!matches(watch.selector, labels))
    note("warning: it is outside the watch's selector, so the operator would not run it.");
  if (!deletionTimestamp) return false;
  if (watch.finalizer && finalizers.includes(watch.finalizer.name)) return true;
  throw new UserError(
    `${describe(identityOf(resource))} is being deleted and has no finalizer of this operator, so nothing would run.`,
    1,
  );
}

function diffText(changes: Change[], { failure }: RunOutcome): string {
  if (changes.length === 0) return failure ? '' : 'No changes.\n';
  const blocks = changes.map((change) => {
    const lines = change.diff.split('\n').map((line) => paint(LINE_COLOURS[line.charAt(0)], printable(line)));
    return `${paint('bold', printable(`${change.action} ${describe(change)}`))}\n${lines.join('\n')}\n\n`;
  });
  const counts = (['create', 'change', 'delete'] as const).map(
    (action) => `${changes.filter((change) => change.action === action).length} to ${action}`,
  );
  return `${blocks.join('')}Plan: ${counts.join(', ')}.\n`;
}

function profileText(profile: TaskProfile[]): string {
  const here = process.cwd() + sep;
  const rows = profile.map(({ ms, times, task, path, stockBecause }) => [
    (ms / 1000).toFixed(3),
    String(times),
    task,
    path.startsWith(here) ? path.slice(here.length) : path,
    stockBecause ?? '',
  ]);
  return `\n${table([['SECONDS', 'TIMES', 'TASK', 'WHERE', 'ON THE STOCK PATH BECAUSE'], ...rows])}`;
}
