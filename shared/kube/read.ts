import { hasStatus, withQuery, type Kube } from './client.js';
import { pathOf, type Collection } from './discovery.js';
import type { KubeObject } from './objects.js';

/**
 * A live read of an object that we watch; nothing, if there is none. Some operators may list and watch a kind but
 * not get it, and a list by name is as fresh.
 */
export async function readWatched(
  kube: Kube,
  kind: Collection,
  { namespace, name }: { namespace?: string; name: string },
): Promise<KubeObject | undefined> {
  try {
    return await kube.find(pathOf(kind, namespace, name));
  } catch (refusal) {
    if (!hasStatus(refusal, 403)) throw refusal;
    const fieldSelector = `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
    let found: KubeObject | undefined;
    await kube
      .list(withQuery(pathOf(kind, namespace), { fieldSelector }), (object) => (found = object))
      .catch((error: unknown) => {
        throw hasStatus(error, 403) ? refusal : error;
      });
    return found;
  }
}
