import type { Logger } from 'pino';
import { VERBOSITY } from '../../../shared/contract/annotations.js';
import { UserError } from '../../../shared/errors.js';
import { describe, identityOf, type KubeObject } from '../../../shared/kube/objects.js';
import type { Transport } from '../../../shared/kube/transport.js';
import type { Engine, RunOutcome } from '../ansible/process/invocation.js';
import type { Masker } from '../logs/masker.js';
import { inventoryPathFor, variablesFor } from '../ansible/variables.js';
import type { Observer } from '../proxy/context.js';
import { startProxy } from '../proxy/listener.js';
import { otherOwner, type Owner } from '../proxy/ownership.js';
import type { RunOptions } from './instance.js';
import type { Survey } from '../survey.js';
import { taskLogger } from '../logs/task-log.js';
import type { Ledger } from '../children/ledger.js';

export interface Play extends Pick<Survey, 'kind' | 'resource'> {
  subject: Pick<Survey['subject'], 'watch' | 'verbosity'>;
  id: string;
  finalizing: boolean;
  engine: Engine;
  options: RunOptions;
  /** What the run's proxy sends to. */
  upstream: Pick<Transport, 'send' | 'upgrade'>;
  masker: Masker;
  ledger?: Ledger;
  skipWaits?: boolean;
  log: Logger;
  warn(reason: string, message: string): void;
  onOutput(chunk: Buffer): void;
  recordMetric(body: unknown): void;
}

export function ownerOf({ kind, resource }: Pick<Survey, 'kind' | 'resource'>): Owner {
  return { ...identityOf(resource), uid: resource.metadata.uid, plural: kind.plural };
}

export function emptyResult(): RunOutcome {
  return { stats: { ok: 0, changed: 0, skipped: 0, failures: 0 }, paths: { fast: 0, stock: 0 }, phases: {} };
}

export function failedResult(message: string): RunOutcome {
  return { ...emptyResult(), failure: { message } };
}

/** Starts the proxy, then Ansible, and ends both. No secret that the proxy saw is in the result. */
export async function play(plan: Play, signal: AbortSignal): Promise<RunOutcome> {
  const { subject, resource, options, masker, upstream } = plan;
  const { watch } = subject;
  const owner = ownerOf(plan);
  const { serviceAccount, exposeCredential } = watch.soloist;
  if (serviceAccount && !owner.namespace) {
    return failedResult(
      `soloist.serviceAccount names an account in the resource's namespace, and ${owner.kind} is cluster-scoped. Remove the setting.`,
    );
  }
  const proxy = await startProxy({
    owner,
    stampsOwner: options.injectOwnerRef,
    send: upstream.send,
    upgrade: (request) => upstream.upgrade(request),
    actAs: serviceAccount && `system:serviceaccount:${owner.namespace}:${serviceAccount}`,
    observer: observerFor(plan, owner),
    recordMetric: (body) => plan.recordMetric(body),
  });
  masker.add(proxy.credential);
  masker.learn(resource);
  try {
    const job = {
      id: plan.id,
      target: (plan.finalizing && watch.finalizer?.target) || watch.target,
      variables: variablesFor(watch, resource, plan.finalizing),
      kubeconfig: proxy.kubeconfig,
      inventoryPath: inventoryPathFor(watch, resource),
      verbosity: Math.min(7, countIn(resource, VERBOSITY, plan) ?? subject.verbosity),
      args: options.ansibleArgs,
      exposeCredential,
      metricsUrl: proxy.metricsUrl,
      skipWaits: plan.skipWaits,
      onTask: taskLogger(plan.log, options.logEvents, masker),
      onOutput: (chunk: Buffer) => plan.onOutput(chunk),
    };
    const { failure, ...result } = await plan.engine.run(job, signal);
    return {
      ...result,
      failure: failure && {
        message: masker.text(failure.message),
        task: failure.task && masker.text(failure.task),
      },
    };
  } catch (error) {
    // A resource that cannot be made into variables.
    if (error instanceof UserError) return failedResult(error.message);
    throw error;
  } finally {
    await proxy.close();
  }
}

/** An annotation that holds a whole number. */
export function countIn(
  { metadata }: KubeObject,
  annotation: string,
  warner: Pick<Play, 'warn'>,
): number | undefined {
  const text = metadata.annotations?.[annotation];
  if (text === undefined) return undefined;
  if (/^\d{1,6}$/.test(text.trim())) return Number(text);
  warner.warn(
    'InvalidAnnotation',
    `The annotation ${annotation} is ignored: write a whole number, such as "3".`,
  );
  return undefined;
}

function observerFor(plan: Play, owner: Owner): Observer {
  const { ledger, masker } = plan;
  return {
    passed: (body) => masker.learn(body),
    shown: (address, object) => ledger?.shown(address, object),
    notFound: (address) => ledger?.notFound(address),
    deleted: (address) => ledger?.deleted(address),
    wrote(write) {
      ledger?.wrote(write);
      const { after, before = after } = write;
      const other = after.metadata.uid === owner.uid ? undefined : otherOwner(owner, before.metadata);
      if (other === undefined) return;
      plan.warn(
        'OwnedByAnother',
        `${describe(owner)} wrote ${describe(identityOf(after))}, which ${owner.kind} ${other} owns. ` +
          'Name it after its resource, or annotate it soloist.dev/ownership: share.',
      );
    },
  };
}
