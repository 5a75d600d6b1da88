import { sleep } from '../../../shared/clock.js';
import { withQuery } from '../../../shared/kube/client.js';
import { stringifyExact } from '../../../shared/yaml/exact-json.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import type { Request } from '../../../shared/kube/transport.js';
import { objectPath, queryOf, type Address } from './address.js';
import type { Context } from './context.js';
import type { Edit } from './ownership.js';
import { asObject, isOk, jsonReply, replyOf, valueOf, type Reply } from './reply.js';

const MAX_TRIES = 50;

/** The proxy's own requests about the object that a client's request names, made as the same user. */
export class LiveObject {
  constructor(
    private readonly context: Context,
    private readonly request: Request,
    private readonly address: Address,
  ) {}

  async read(observed = true): Promise<{ reply: Reply; object?: KubeObject }> {
    const reply = await this.call('GET', objectPath(this.address));
    const object = isOk(reply) ? asObject(valueOf(reply)) : undefined;
    // The name is left out because the run did not ask for this object, so it must not count as the run's input.
    if (object && observed) this.context.observer.shown({ ...this.address, name: undefined }, object);
    return { reply, object };
  }

  patch(patch: unknown, fieldManager: string): Promise<Reply> {
    const dryRun = queryOf(this.request.path).get('dryRun') ?? '';
    return this.call(
      'PATCH',
      withQuery(objectPath(this.address), { fieldManager, dryRun }),
      Buffer.from(stringifyExact(patch)),
    );
  }

  /** Patches in what `editOf` asks for, and starts again if someone else wrote first. Returns undefined if it asks for nothing. */
  async mend(
    object: KubeObject,
    editOf: (object: KubeObject) => Edit,
    fieldManager: string,
  ): Promise<Reply | undefined> {
    for (let tries = 1; ; tries++) {
      const edit = editOf(object);
      if (Object.keys(edit).length === 0) return tries > 1 ? jsonReply(200, object) : undefined;
      const { uid, resourceVersion } = object.metadata;
      const reply = await this.patch({ metadata: { ...edit, uid, resourceVersion } }, fieldManager);
      if (reply.status !== 409 || tries === MAX_TRIES) return reply;
      await sleep(this.context.clock, Math.random() * 5 * tries);
      const again = await this.read(false);
      if (again.object?.metadata.uid !== uid) return reply;
      object = again.object;
    }
  }

  private async call(method: string, path: string, body?: Buffer): Promise<Reply> {
    const identity = Object.entries(this.request.headers).filter(([name]) => name.startsWith('impersonate-'));
    const headers = {
      ...Object.fromEntries(identity),
      accept: 'application/json',
      'user-agent': 'soloist-proxy',
      ...(body && { 'content-type': 'application/merge-patch+json' }),
    };
    return replyOf(await this.context.send({ method, path, headers, body, signal: this.request.signal }));
  }
}
