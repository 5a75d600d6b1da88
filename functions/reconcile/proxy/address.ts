import { pathOf, type Collection } from '../../../shared/kube/discovery.js';

/** What a request's path names. The namespace is taken from the path, because `helm` leaves it out of the body. */
export interface Address extends Collection {
  namespace?: string;
  name?: string;
  subresource?: string;
}

const NAMESPACE_SUBRESOURCES = ['status', 'finalize'];

/** Returns undefined for discovery and other paths that name no objects. */
export function parseAddress(path: string): Address | undefined {
  const [root, ...segments] = segmentsOf(path);
  if (root !== 'api' && root !== 'apis') return undefined;
  const apiVersion = segments.splice(0, root === 'api' ? 1 : 2).join('/');
  if (segments[0] === 'watch') segments.shift();
  const inNamespace =
    segments[0] === 'namespaces' &&
    segments.length > 2 &&
    !NAMESPACE_SUBRESOURCES.includes(segments[2] ?? '');
  const namespace = inNamespace ? segments.splice(0, 2)[1] : undefined;
  const [plural, name, subresource] = segments;
  if (plural === undefined) return undefined;
  return { apiVersion, plural, namespace, name, subresource };
}

export function objectPath(address: Address): string {
  return pathOf(address, address.namespace, address.name);
}

export function queryOf(path: string): URLSearchParams {
  return new URLSearchParams(path.includes('?') ? path.slice(path.indexOf('?') + 1) : '');
}

/** A review is a question, such as "may I do this?". It is sent as a POST, but nothing is stored. */
export function isReview({ apiVersion, plural }: Address): boolean {
  return (
    /^auth(?:entication|orization)\.|^security\.openshift\.io\//.test(apiVersion) &&
    plural.endsWith('reviews')
  );
}

/** By its query, or by the older form of the path: `/api/v1/watch/secrets`. */
export function isWatch(path: string): boolean {
  const [root, ...segments] = segmentsOf(path);
  if (segments[root === 'api' ? 1 : 2] === 'watch') return true;
  const watch = queryOf(path).get('watch');
  return watch !== null && !/^(?:false|0)$/i.test(watch);
}

function segmentsOf(path: string): string[] {
  const [pathname = ''] = path.split('?');
  try {
    return decodeURIComponent(pathname).split('/').filter(Boolean);
  } catch {
    // The API server refuses it too.
    return [];
  }
}
