import { randomUUID } from 'node:crypto';
import { messageOf } from '../../../shared/errors.js';
import { stringifyExact } from '../../../shared/yaml/exact-json.js';
import { isMap, type KubeObject } from '../../../shared/kube/objects.js';
import type { Request, Send } from '../../../shared/kube/transport.js';
import { objectPath, type Address } from '../proxy/address.js';
import { readBody } from '../proxy/body.js';
import {
  asObject,
  isOk,
  jsonReply,
  objectsIn,
  refusal,
  replyOf,
  valueOf,
  type Reply,
} from '../proxy/reply.js';
import { patched } from './local-patch.js';
import type { Overlay, Planned } from './overlay.js';
import { notFound, plannedRead, scaleOf } from './reads.js';

/** One write of a plan. The API server judges it wherever it can: it knows nothing of what the plan did before. */
export class PlannedWrite {
  private readonly contentType: string;
  private readonly value: unknown;
  private readonly address: Address;

  constructor(
    /** Makes every write a dry run. */
    private readonly send: Send,
    private readonly overlay: Overlay,
    private readonly request: Request & { body: Buffer },
    address: Address,
  ) {
    this.contentType = String(request.headers['content-type']);
    const { value, metadata } = readBody(request.body, this.contentType);
    this.value = value;
    this.address = request.method === 'POST' ? { ...address, name: address.name ?? metadata.name } : address;
  }

  async perform(): Promise<Reply> {
    const { method } = this.request;
    const { subresource } = this.address;
    if (method === 'DELETE' || subresource === 'eviction') return this.remove();
    if (subresource && subresource !== 'status' && subresource !== 'scale') return this.dryRun();
    const planned = this.overlay.get(this.address);
    if (method === 'POST')
      return planned?.after
        ? refusal(409, `${this.address.plural} "${this.address.name}" already exists`)
        : this.create();
    return this.change(planned);
  }

  private async change(planned: Planned | undefined): Promise<Reply> {
    if (planned?.after) return this.rewrite(planned, planned.after);
    const before = planned ? undefined : await this.live();
    if (before) return this.update(before);
    return !this.address.subresource && (!planned || this.contentType.includes('apply-patch'))
      ? this.create()
      : notFound(this.address);
  }

  private async create(): Promise<Reply> {
    const replaced = this.overlay.get(this.address)?.before;
    const reply = await this.dryRun();
    const answered = isOk(reply) ? valueOf(reply) : undefined;
    const creates = this.request.method === 'POST' || this.contentType.includes('apply-patch');
    const stoodIn =
      creates && (replaced ? isOk(reply) || reply.status === 409 : this.lacksOnlyPlanned(reply));
    const made = stoodIn ? this.value : answered;
    if (!isMap(made) || !isMap(made.metadata)) return reply;
    const name = (made.metadata.name ?? `${String(made.metadata.generateName)}planned`) as string;
    const after = stored({
      ...made,
      metadata: {
        uid: randomUUID(),
        ...made.metadata,
        name,
        namespace: this.address.namespace,
        resourceVersion: '1',
      },
    });
    this.overlay.set({ ...this.address, name }, undefined, after);
    return jsonReply(201, after);
  }

  /** Whether the write was refused only because it needs a namespace, an account, a role or a CRD that the plan would have made by now. */
  private lacksOnlyPlanned({ status, bytes }: Reply): boolean {
    if (status !== 403 && status !== 404) return false;
    const definition = `${this.address.plural}.${this.address.apiVersion.split('/')[0]}`;
    return this.overlay
      .created()
      .some(({ metadata: { name } }) => name === definition || bytes.includes(`${name}\\" not found`));
  }

  private async update(before: KubeObject): Promise<Reply> {
    const reply = await this.dryRun();
    const answered = isOk(reply) ? asObject(valueOf(reply)) : undefined;
    if (answered)
      this.overlay.set(
        this.address,
        before,
        this.address.subresource === 'scale' ? withReplicas(before, answered) : answered,
      );
    return reply;
  }

  /** The API server does not know of the first write to an object. So a second is applied here, and the result is judged whole. */
  private async rewrite({ before }: Planned, current: KubeObject): Promise<Reply> {
    let after: KubeObject;
    try {
      after = this.applied(current);
    } catch (error) {
      return refusal(
        422,
        `the patch does not apply to the planned object: ${messageOf(error).split('\n')[0]}`,
      );
    }
    const reply = this.address.subresource ? undefined : await this.judged(after);
    if (reply && !isOk(reply)) return reply;
    const answered = reply && asObject(valueOf(reply));
    if (answered) after = withIdentityOf(current, { ...answered, status: current.status });
    this.overlay.set(this.address, before, after);
    return jsonReply(200, this.address.subresource === 'scale' ? scaleOf(after) : after);
  }

  private applied(current: KubeObject): KubeObject {
    const { subresource } = this.address;
    if (this.value === undefined) throw new Error('it is neither JSON nor YAML');
    const base = subresource === 'scale' ? scaleOf(current) : current;
    const result = (
      this.request.method === 'PUT' ? this.value : patched(base, this.value, this.contentType)
    ) as KubeObject;
    if (subresource === 'scale') return withReplicas(current, result);
    if (subresource === 'status') return { ...current, status: result.status };
    return stored(withIdentityOf(current, result));
  }

  /**
   * The object as the API server would validate, default and prune it: as an update if it has the object, else as a
   * creation. Returns undefined where the API server cannot judge it.
   */
  private async judged(object: KubeObject): Promise<Reply | undefined> {
    const live = await this.live();
    if (live && live.metadata.uid !== object.metadata.uid) return undefined;
    // Custom kinds insist on the current resourceVersion.
    const metadata = {
      ...object.metadata,
      resourceVersion: live?.metadata.resourceVersion,
      managedFields: undefined,
    };
    const reply = await replyOf(
      await this.send({
        ...this.request,
        method: live ? 'PUT' : 'POST',
        path: objectPath(live ? this.address : { ...this.address, name: undefined }),
        headers: { ...this.request.headers, accept: 'application/json', 'content-type': 'application/json' },
        body: Buffer.from(stringifyExact({ ...object, metadata })),
      }),
    );
    // The playbook's patch may be allowed where a PUT is not, and what the first dry run filled in, such as a Job's
    // selector, may not be sent in a creation.
    const lacksRight = reply.status === 403 && reply.bytes.includes('cannot update resource');
    return isOk(reply) || (live && !lacksRight) ? reply : undefined;
  }

  private async remove(): Promise<Reply> {
    const read = {
      ...this.request,
      method: 'GET',
      body: undefined,
      path: this.address.name ? objectPath(this.address) : this.request.path,
    };
    const address = { ...this.address, subresource: undefined };
    const found = (await plannedRead(this.send, this.overlay, read, address)) ?? (await this.get(read.path));
    if (found.status === 404) return found;
    const doomed = objectsIn(valueOf(found));
    const planned = this.overlay.get(address);
    const onlyPlanned = planned && (!planned.before || planned.assumed);
    const reply = onlyPlanned
      ? jsonReply(200, { apiVersion: 'v1', kind: 'Status', status: 'Success' })
      : await this.dryRun();
    if (!isOk(reply)) return reply;
    for (const object of doomed)
      this.overlay.set(
        { ...address, namespace: object.metadata.namespace, name: object.metadata.name },
        object,
        undefined,
      );
    return reply;
  }

  private async live(): Promise<KubeObject | undefined> {
    const reply = await this.get(objectPath(this.address));
    return isOk(reply) ? asObject(valueOf(reply)) : undefined;
  }

  private async get(path: string): Promise<Reply> {
    return replyOf(
      await this.send({
        ...this.request,
        method: 'GET',
        path,
        body: undefined,
        headers: { ...this.request.headers, accept: 'application/json' },
      }),
    );
  }

  private async dryRun(): Promise<Reply> {
    return replyOf(await this.send(this.request));
  }
}

function withIdentityOf({ metadata }: KubeObject, object: KubeObject): KubeObject {
  const { uid, resourceVersion, namespace, creationTimestamp } = metadata;
  return { ...object, metadata: { ...object.metadata, uid, resourceVersion, namespace, creationTimestamp } };
}

function withReplicas(object: KubeObject, { spec }: KubeObject): KubeObject {
  return {
    ...object,
    spec: { ...(object.spec as object), replicas: (spec as { replicas?: number }).replicas ?? 0 },
  };
}

/** What the API server would make of a Secret's `stringData`. */
function stored(value: object): KubeObject {
  const { stringData, ...object } = value as KubeObject;
  if (object.kind !== 'Secret' || !isMap(stringData)) return value as KubeObject;
  const encoded = Object.entries(stringData).map(
    ([key, text]) => [key, Buffer.from(String(text)).toString('base64')] as const,
  );
  return { ...object, data: { ...(object.data as object | undefined), ...Object.fromEntries(encoded) } };
}
