// A run belongs to one UID. If its resource is deleted and another takes the name, the run must not touch that one.
import { Kube } from '../../../shared/kube/client.js';
import { isMap } from '../../../shared/kube/objects.js';
import { readWatched } from '../../../shared/kube/read.js';
import type { Request, Send } from '../../../shared/kube/transport.js';
import { stringifyExact } from '../../../shared/yaml/exact-json.js';
import { parseAddress, queryOf } from './address.js';
import { readBody, type Body } from './body.js';
import type { Context } from './context.js';
import { isOwnerItself } from './ownership.js';
import { appendUidPrecondition } from './protobuf.js';
import { refusal, replyOf, responseOf, type Reply } from './reply.js';

const MAX_TRIES = 20;

type Binding = Pick<Context, 'send' | 'owner' | 'clock'>;
type Write = Request & { body: Buffer };

/** Sends as `send` does, except that a write to the run's own resource reaches that UID or nothing. */
export function boundToOwner(binding: Binding): Send {
  const { send, owner } = binding;
  return async (request) => {
    const { method, path, body } = request;
    const address = parseAddress(path);
    if (!address || method === 'GET' || !Buffer.isBuffer(body)) return send(request);
    const write = { ...request, body };
    // Only a create of the owner's kind is worth parsing for its name.
    const mayCreate = method === 'POST' && isOwnerItself(owner, { ...address, name: owner.name });
    const named = { ...address, name: address.name ?? (mayCreate ? bodyOf(write).metadata.name : undefined) };
    return isOwnerItself(owner, named) ? responseOf(await writeOwn(binding, write)) : send(request);
  };
}

/**
 * The API server ignores a UID in a patch of the status. So the UID is checked by a read, and the write is made
 * conditional on the resourceVersion that the read saw.
 */
async function writeOwn({ send, owner, clock }: Binding, write: Write): Promise<Reply> {
  const body = bodyOf(write);
  const kube = new Kube((read) => send({ ...read, signal: read.signal ?? write.signal }), clock);
  let conflict: { reply: Reply; resourceVersion: string } | undefined;
  for (let tries = 1; ; tries++) {
    // Read as the operator: a confined run may have the right to write its resource without the right to read it.
    const live = await readWatched(kube, owner, owner);
    if (live?.metadata.uid !== owner.uid)
      return refusal(
        404,
        `${owner.kind} "${owner.name}" was deleted during its run, so the run may no longer write to it.`,
      );
    const { uid, resourceVersion } = live.metadata;
    // Nothing has changed, so our condition did not cause the conflict.
    if (conflict?.resourceVersion === resourceVersion) return conflict.reply;
    if (write.method === 'DELETE') return replyOf(await send(withPrecondition(write, body, uid)));
    if (write.method === 'POST' || body.metadata.resourceVersion) return replyOf(await send(write));
    // Without the UID, an apply would create the resource again.
    const applies = String(write.headers['content-type']).includes('apply-patch');
    const reply = await replyOf(
      await send({ ...write, body: body.edited({ resourceVersion, ...(applies && { uid }) }) }),
    );
    if (reply.status !== 409 || tries === MAX_TRIES) return reply;
    conflict = { reply, resourceVersion };
  }
}

function withPrecondition(write: Write, { value }: Body, uid: string): Write {
  if (write.body.length > 0 && !isMap(value))
    return { ...write, body: appendUidPrecondition(write.body, uid) };
  const options = isMap(value) ? value : optionsIn(queryOf(write.path));
  const preconditions = { uid, ...(options.preconditions as object | undefined) };
  return {
    ...write,
    headers: { ...write.headers, 'content-type': 'application/json' },
    body: Buffer.from(stringifyExact({ ...options, preconditions })),
  };
}

/** The API server ignores the query of a DELETE that has a body, so the query's options move to the body. */
function optionsIn(query: URLSearchParams): Record<string, unknown> {
  const option = (name: string, read: (text: string) => unknown): object =>
    query.has(name) ? { [name]: read(query.get(name) ?? '') } : {};
  return {
    ...option('propagationPolicy', String),
    ...option('gracePeriodSeconds', Number),
    ...option('orphanDependents', (text) => !/^(?:false|0)$/i.test(text)),
    ...option('dryRun', (text) => [text]),
  };
}

function bodyOf({ body, headers }: Write): Body {
  return readBody(body, String(headers['content-type']));
}
