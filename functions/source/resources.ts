import { sleep } from '../../shared/clock.js';
import { apiVersionOf } from '../../shared/kube/kinds.js';
import type { Operator, Subject } from '../../shared/operator/operator.js';
import { viewOf, type ResourceView } from '../../shared/due/resource-view.js';
import { messageOf } from '../../shared/errors.js';
import { hasStatus } from '../../shared/kube/client.js';
import { pathOf, type ApiKind } from '../../shared/kube/discovery.js';
import { inform } from '../../shared/kube/informer.js';
import { identityOf, type Identity } from '../../shared/kube/objects.js';
import { remedyFor } from '../../shared/kube/rights.js';

const CRD_POLL_MS = 2000;

export interface ResourceListener {
  /** Without a view, it is gone. */
  changed(identity: Identity, view?: ResourceView): void;
  /** Every namespace has been listed. */
  synced(kind: ApiKind): void;
  /** It goes on trying. */
  stalled(): void;
}

/** Follows one watch's resources. The selector is applied here, so that leaving it is not mistaken for deletion. */
export async function followResources(
  operator: Operator,
  subject: Subject,
  listener: ResourceListener,
  signal: AbortSignal,
): Promise<void> {
  const { watch, periodMs } = subject;
  const trouble = troubleReporter(operator, subject, listener);
  let kind: ApiKind | undefined;
  while (!kind && !signal.aborted) {
    kind = await operator.connection.discovery.kind(watch).catch((error: unknown) => {
      trouble.report(messageOf(error));
      return sleep(operator.clock, CRD_POLL_MS, signal).then(() => undefined);
    });
  }
  if (!kind) return;
  const found = kind;
  const scopes = kind.namespaced && operator.namespaces.length > 0 ? operator.namespaces : [undefined];
  const unlisted = new Set(scopes);
  for (const namespace of scopes) {
    const remedy = remedyFor({
      group: watch.group,
      resource: kind.plural,
      namespace,
      verbs: ['list', 'watch'],
    });
    void inform(
      operator.connection.kube,
      pathOf(kind, namespace),
      {
        changed: (object) =>
          listener.changed(
            identityOf(object),
            viewOf(object, { watch, periodMs, hasStatus: found.hasStatus }),
          ),
        removed(id) {
          const [inNamespace, name = ''] = id.split('/');
          listener.changed({
            apiVersion: apiVersionOf(watch),
            kind: watch.kind,
            namespace: inNamespace || undefined,
            name,
          });
        },
        synced() {
          if (unlisted.delete(namespace) && unlisted.size === 0) listener.synced(found);
        },
        failed(error) {
          const cause = hasStatus(error, 403) ? `${error.message}. ${remedy}` : messageOf(error);
          trouble.report(`The watch of ${found.plural} failed: ${cause}`);
        },
      },
      signal,
    );
  }
}

/** Says the same thing at most once in five minutes. */
function troubleReporter(
  { log, clock }: Operator,
  { watch }: Subject,
  listener: ResourceListener,
): { report(message: string): void } {
  const said = new Map<string, number>();
  return {
    report(message) {
      if (clock.now() - (said.get(message) ?? 0) < 5 * 60_000) return;
      if (said.size > 100) said.clear();
      said.set(message, clock.now());
      log.error({ kind: watch.kind }, `${message.replace(/\.?$/, '.')} Soloist keeps trying.`);
      listener.stalled();
    },
  };
}
