// What keeps a resource from being run at all is told on the resource, since its owner may not see the operator's log.
import { describe, identityOf } from '../../../shared/kube/objects.js';
import { emptyOutcome } from '../handler.js';
import { KubernetesEvents } from '../../../shared/resource/kubernetes-events.js';
import { conditionsOf, ResourceWriter } from '../../../shared/resource/writer.js';
import type { Found } from '../survey.js';
import type { Instance } from './instance.js';
import type { RecordRefused } from '../../../shared/records/lock.js';

export async function tellOfRefusal(
  instance: Instance,
  found: Found,
  { message, refusal }: RecordRefused,
): Promise<void> {
  const { subject, kind, resource } = found;
  await warn(instance, found, 'RecordRefused', message);
  const isTold = conditionsOf(resource).some((one) => one?.type === 'Failure' && one.message === message);
  const mayPass = refusal.status === 429 || refusal.status >= 500;
  if (isTold || mayPass || !subject.watch.manageStatus) return;
  // No lock is held, but no run can be under way either. The Event is enough where this is refused too.
  await new ResourceWriter(instance.connection.kube, kind, resource)
    .setConditions(
      { phase: 'concluded', stats: emptyOutcome().stats, failure: message },
      () => resource.metadata.generation,
    )
    .catch(() => undefined);
}

/** Only an Event: another operator may select the resource now, and then the conditions and the clean-up are that one's. */
export function tellOfStranding(instance: Instance, found: Found): Promise<void> {
  return warn(
    instance,
    found,
    'FinalizerNotRun',
    `${describe(identityOf(found.resource))} is being deleted, but has left the watch's selector, so its finalizer ` +
      `${found.subject.watch.finalizer?.name} does not run. Unless another operator selects it, label it to match again, or remove the finalizer.`,
  );
}

function warn(
  { connection, once, log }: Instance,
  { resource }: Found,
  reason: string,
  message: string,
): Promise<void> {
  const { kind, namespace, name } = identityOf(resource);
  const events = new KubernetesEvents(
    { kube: connection.kube, once, log: log.child({ kind, namespace, name }) },
    resource,
  );
  events.warnOnce(reason, message);
  return events.flush();
}
