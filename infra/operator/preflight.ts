// What the cluster must allow, asked once at the start so that a missing right is one clear message.
import type { Logger } from 'pino';
import { sleep, type Clock } from '../../shared/clock.js';
import { UserError } from '../../shared/errors.js';
import { ApiError, hasStatus } from '../../shared/kube/client.js';
import type { Connection } from '../../shared/kube/connect.js';
import { pathOf, type ApiKind } from '../../shared/kube/discovery.js';
import { groupOf } from '../../shared/kube/objects.js';
import { missingVerbs, remedyFor, type Rights } from '../../shared/kube/rights.js';
import { leaseRights, LEASES } from '../../shared/records/lease-store.js';
import type { Watch } from '../../shared/watches/watch.js';

const REFUSED_TRIES = 10;

/**
 * For a while after its first start, an API server refuses even the questions about rights. So this asks for ten
 * seconds, and then gives nothing: a right that is really missing is reported when it is first needed.
 */
export async function patiently<T>(
  { log, clock }: { log: Logger; clock: Clock },
  ask: () => Promise<T>,
): Promise<T | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      if (tries === REFUSED_TRIES) {
        log.warn(`The operator's rights could not be checked, so it starts without that: ${error.message}`);
        return undefined;
      }
      await sleep(clock, 1000);
    }
  }
}

/** What is wrong and how to mend it, if `rights` are not all ours. */
export async function lacking({ kube }: Connection, rights: Rights): Promise<string | undefined> {
  const missing = await missingVerbs(kube, rights);
  if (missing.length === 0) return undefined;
  const what = rights.subresource ? `${rights.resource}/${rights.subresource}` : rights.resource;
  const where = rights.namespace ? `in ${rights.namespace}` : 'across the cluster';
  return `The operator may not ${missing.join(', ')} ${what} ${where}. ${remedyFor(rights)}`;
}

/**
 * Checks the rights to use `verbs` on the watch's resources. With `writes`, it also checks those that conditions and
 * the finalizer need.
 */
export async function lackingFor(
  connection: Connection,
  watch: Watch,
  kind: ApiKind,
  namespaces: string[],
  needs: { verbs: string[]; writes: boolean },
): Promise<string[]> {
  const verbs = needs.writes && watch.finalizer ? [...needs.verbs, 'update'] : needs.verbs;
  const writesStatus = needs.writes && watch.manageStatus && kind.hasStatus;
  const problems = await Promise.all([
    lackingOn(connection, kind, namespaces, verbs),
    writesStatus ? lackingOn(connection, kind, namespaces, ['update'], 'status') : [],
  ]);
  return problems.flat();
}

/** Checks `verbs` on one kind, wherever the operator works. */
export async function lackingOn(
  connection: Connection,
  kind: ApiKind,
  namespaces: string[],
  verbs: string[],
  subresource?: string,
): Promise<string[]> {
  const scopes = kind.namespaced && namespaces.length > 0 ? namespaces : [undefined];
  const rights = { group: groupOf(kind.apiVersion), resource: kind.plural, subresource, verbs };
  const problems = await Promise.all(
    scopes.map((namespace) => lacking(connection, { ...rights, namespace })),
  );
  const hint =
    kind.namespaced && namespaces.length === 0
      ? ' With rights in some namespaces only, name them in WATCH_NAMESPACE.'
      : '';
  return problems.flatMap((problem) => (problem ? problem + hint : []));
}

/** Why records cannot be kept in `namespace`, if they cannot. */
export async function leaseProblem(connection: Connection, namespace: string): Promise<string | undefined> {
  const problem = await lacking(connection, leaseRights(namespace));
  if (problem) return problem;
  try {
    // We may have no right to read namespaces, but a dry run tells whether this one exists.
    await connection.kube.call('POST', `${pathOf(LEASES, namespace)}?dryRun=All`, {
      metadata: { generateName: 'soloist-' },
    });
    return undefined;
  } catch (error) {
    if (hasStatus(error, 404))
      throw new UserError(
        `There is no namespace ${namespace} to keep run records in. Create it, or pass --lease-namespace.`,
      );
    if (hasStatus(error, 403)) return `Leases cannot be created in ${namespace}: ${error.message}.`;
    throw error;
  }
}
