// The resource that a plan is for: the live one, or what a file would make of it.
import { readFileSync } from 'node:fs';
import { apiVersionOf, listsKind } from '../../shared/kube/kinds.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { hasStatus, withQuery } from '../../shared/kube/client.js';
import type { Connection } from '../../shared/kube/connect.js';
import { pathOf, type ApiKind } from '../../shared/kube/discovery.js';
import { isMap, type KubeObject } from '../../shared/kube/objects.js';
import { parseKubeYamlDocuments } from '../../shared/yaml/parse.js';
import { decode } from '../../shared/watches/text.js';
import type { Watch } from '../../shared/watches/watch.js';
import { kindNamed, splitTarget } from './kinds.js';

export interface PlanSubject {
  watch: Watch;
  kind: ApiKind;
  resource: KubeObject;
}

export async function watchedKind(
  { discovery }: Connection,
  watches: Watch[],
  word: string,
): Promise<Omit<PlanSubject, 'resource'>> {
  const installed = await Promise.allSettled(watches.map((watch) => discovery.kind(watch)));
  const kinds = installed.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  if (kinds.length === 0 && installed[0]?.status === 'rejected') throw installed[0].reason;
  try {
    const kind = kindNamed(kinds, word);
    return { watch: watches.find((watch) => listsKind([watch], kind)) as Watch, kind };
  } catch {
    throw new UserError(
      `"${word}" does not name one of the watched kinds that the cluster has: ${kinds.map((one) => one.kind).join(', ')}.`,
    );
  }
}

export async function liveSubject(
  connection: Connection,
  watches: Watch[],
  target: string,
  namespace = connection.namespace,
): Promise<PlanSubject> {
  const { kind: word, name } = splitTarget(target);
  const { watch, kind } = await watchedKind(connection, watches, word);
  const resource = await connection.kube.find(pathOf(kind, kind.namespaced ? namespace : undefined, name));
  if (!resource)
    throw new UserError(
      `There is no ${kind.kind} "${name}"${kind.namespaced ? ` in ${namespace}` : ''}. Check -n, or plan a new one with -f FILE.`,
    );
  return { watch, kind, resource };
}

/** It is being deleted, and no finalizer of this operator holds it. */
export function isLeaving({ watch, resource }: PlanSubject): boolean {
  const { deletionTimestamp, finalizers = [] } = resource.metadata;
  return Boolean(deletionTimestamp) && !(watch.finalizer && finalizers.includes(watch.finalizer.name));
}

/** The API server makes the file's resource in a dry run, so it is validated, defaulted and pruned as it would be. */
export async function fileSubject(
  { kube, discovery, namespace: own }: Connection,
  watches: Watch[],
  file: string,
  given: string | undefined,
): Promise<PlanSubject> {
  const { watch, wanted } = readResource(file, watches);
  const kind = await discovery.kind(watch);
  const written = wanted.metadata.namespace;
  if (given && written && given !== written)
    throw new UserError(`${file} says namespace ${written}, and -n says ${given}. Leave one out.`);
  const namespace = kind.namespaced ? (written ?? given ?? own) : undefined;
  const live = await kube.find(pathOf(kind, namespace, wanted.metadata.name));
  const dryRun = { dryRun: 'All', fieldValidation: 'Strict' };
  try {
    if (!live) {
      const made = await kube.call('POST', withQuery(pathOf(kind, namespace), dryRun), wanted);
      // A dry run gives no resourceVersion, and modules such as k8s_status read it.
      return { watch, kind, resource: { ...made, metadata: { ...made.metadata, resourceVersion: '1' } } };
    }
    const { labels, annotations } = live.metadata;
    const metadata = {
      ...live.metadata,
      labels: { ...labels, ...wanted.metadata.labels },
      annotations: { ...annotations, ...wanted.metadata.annotations },
    };
    const path = withQuery(pathOf(kind, namespace, metadata.name), dryRun);
    return {
      watch,
      kind,
      resource: await kube.call('PUT', path, { ...wanted, metadata, status: live.status }),
    };
  } catch (error) {
    if (hasStatus(error, 400, 403, 404, 422))
      throw new UserError(`The API server would refuse ${file}: ${error.message}`);
    throw error;
  }
}

function readResource(file: string, watches: Watch[]): { watch: Watch; wanted: KubeObject } {
  let documents: unknown[];
  try {
    documents = parseKubeYamlDocuments(decode(file, readFileSync(file === '-' ? 0 : file)));
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}`);
  }
  const objects = documents
    .filter(isMap)
    .flatMap((one) => (one.kind === 'List' && Array.isArray(one.items) ? one.items.filter(isMap) : [one]));
  const found = objects.flatMap((object) =>
    watches
      .filter((watch) => object.kind === watch.kind && object.apiVersion === apiVersionOf(watch))
      .map((watch) => ({ watch, wanted: object as KubeObject })),
  );
  const [only] = found;
  if (!only || found.length > 1) {
    const watched = watches.map((watch) => `${watch.kind} in ${apiVersionOf(watch)}`).join(', ');
    const kinds = new Set(
      objects.map(({ kind, apiVersion }) => `${JSON.stringify(kind)} in ${JSON.stringify(apiVersion)}`),
    );
    const instead = !only && kinds.size > 0 ? ` It has ${[...kinds].slice(0, 5).join(', ')}.` : '';
    throw new UserError(
      `${file} holds ${found.length} resources of the watched kinds (${watched}).${instead} Give it exactly one.`,
    );
  }
  if (!isMap(only.wanted.metadata) || typeof only.wanted.metadata.name !== 'string')
    throw new UserError(`The ${only.watch.kind} in ${file} needs metadata.name, as text.`);
  return only;
}
