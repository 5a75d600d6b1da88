// The operator at work on a local cluster, and the things that a check can do to it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Address } from '../../functions/reconcile/proxy/address.js';
import type { Reconciler } from '../../functions/reconcile/reconciler.js';
import { encodeEvent } from '../../shared/contract/event.js';
import { UserError } from '../../shared/errors.js';
import { hasStatus, Kube, withQuery } from '../../shared/kube/client.js';
import { pathOf, type ApiKind } from '../../shared/kube/discovery.js';
import { apiVersionOf, listsKind } from '../../shared/kube/kinds.js';
import {
  describe,
  groupOf,
  identityOf,
  isMap,
  type Identity,
  type KubeObject,
} from '../../shared/kube/objects.js';
import type { Operator, Subject } from '../../shared/operator/operator.js';
import type { RunRecord } from '../../shared/records/record.js';
import type { Watch } from '../../shared/watches/watch.js';
import { ensure, MERGE } from '../local/stand-in/node.js';
import { EXEMPT_USER } from '../operator/local-admission.js';
import { byObject, writesOf, type TracedRun } from './trace.js';

const POLL_MS = 50;
const LONGEST_POLL_MS = 500;

/** A resource that was created for the test. */
export interface TestResource {
  subject: Subject;
  kind: ApiKind;
  identity: Identity;
  uid: string;
}

export interface TestBedParts {
  operator: Operator;
  reconciler: Reconciler;
  /** Every run so far, in the order of their starts. */
  runs: TracedRun[];
  /** The runs of admission playbooks. */
  reviews: TracedRun[];
  /** For objects that name none. */
  namespace: string;
  /** Of each wait. */
  timeoutMs: number;
  signal: AbortSignal;
  /** The administrator's. */
  kubeconfig: string;
  /** The operator's. */
  env: NodeJS.ProcessEnv;
  isVerbose: boolean;
  /** While `work` goes on, no Pod starts and no Job ends. Absent if there is no stand-in node. */
  withoutNode?: (work: () => Promise<void>) => Promise<void>;
}

export class TestBed {
  readonly kube: Kube;
  /** Each record that a wait has seen, since a later run may have other children. */
  readonly records = new Map<string, RunRecord>();
  private isNodeStopped = false;

  constructor(readonly parts: TestBedParts) {
    this.kube = parts.operator.connection.kube;
  }

  runsOf({ uid }: TestResource): TracedRun[] {
    return this.parts.runs.filter((run) => run.uid === uid);
  }

  /** Whether a stand-in node is there to end Jobs. */
  get hasNode(): boolean {
    return this.parts.withoutNode !== undefined && !this.isNodeStopped;
  }

  /** Does nothing if there is no stand-in node. */
  async withoutNode(work: () => Promise<void>): Promise<void> {
    this.isNodeStopped = true;
    await this.parts.withoutNode?.(work).finally(() => (this.isNodeStopped = false));
  }

  throwIfInterrupted(): void {
    if (this.parts.signal.aborted) throw new UserError('The test was interrupted.', 1);
  }

  /** Asks until there is an answer. Nothing, after the time-out. */
  async until<T>(
    ask: () => Promise<T | undefined | false>,
    ms = this.parts.timeoutMs,
  ): Promise<T | undefined> {
    for (const end = performance.now() + ms; ;) {
      this.throwIfInterrupted();
      const began = performance.now();
      const answer = await ask();
      const now = performance.now();
      if (answer || now > end) return answer || undefined;
      // A question may take a request for each child, and must leave the machine to the runs.
      await sleep(Math.min(POLL_MS + 5 * (now - began), LONGEST_POLL_MS));
    }
  }

  /** Creates an object, and its namespace. Unknown fields are refused, as kubectl has it. */
  async create(manifest: KubeObject): Promise<KubeObject> {
    const { apiVersion } = manifest;
    const wanted = {
      group: groupOf(apiVersion),
      version: apiVersion.replace(/.*\//, ''),
      kind: manifest.kind,
    };
    const kind = await this.parts.operator.connection.discovery.find(wanted);
    if (!kind)
      throw new UserError(
        `the cluster has no kind ${manifest.kind} in ${apiVersion}. Put its CRD in the operator's folder, or name it with -f`,
      );
    const namespace = kind.namespaced ? (manifest.metadata.namespace ?? this.parts.namespace) : undefined;
    if (namespace) await this.ensureNamespace(namespace);
    const path = withQuery(pathOf(kind, namespace), { fieldValidation: 'Strict' });
    return this.kube.call('POST', path, { ...manifest, metadata: { ...manifest.metadata, namespace } });
  }

  ensureNamespace(name: string): Promise<void> {
    return ensure(this.kube, '/api/v1/namespaces', { metadata: { name } });
  }

  async createResource(manifest: KubeObject): Promise<TestResource> {
    const created = await this.create(manifest);
    return this.resourceOf(identityOf(created), created.metadata.uid);
  }

  /** The resource that has this name now, or else the last that had it and got a run. */
  async findResource(watch: Watch, namespace: string, name: string): Promise<TestResource | undefined> {
    const kind = await this.parts.operator.connection.discovery.kind(watch);
    const address = { ...kind, namespace: kind.namespaced ? namespace : undefined, name };
    const live = await this.find(address);
    if (live) return this.resourceOf(identityOf(live), live.metadata.uid);
    const run = this.parts.runs.findLast(
      ({ resource }) => listsKind([watch], resource) && describe(resource) === describe(address),
    );
    return run && this.resourceOf(run.resource, run.uid);
  }

  /** Those that have had a run since then, in the order of their first. */
  resourcesSince(firstRun: number): Promise<TestResource[]> {
    const identities = new Map(this.parts.runs.slice(firstRun).map(({ uid, resource }) => [uid, resource]));
    return Promise.all([...identities].map(([uid, identity]) => this.resourceOf(identity, uid)));
  }

  private async resourceOf(identity: Identity, uid: string): Promise<TestResource> {
    const { subjects, connection } = this.parts.operator;
    const subject = subjects.find(({ watch }) => listsKind([watch], identity)) as Subject;
    const kind = await connection.discovery.kind(subject.watch);
    return { subject, kind, identity: { ...identity, apiVersion: apiVersionOf(subject.watch) }, uid };
  }

  /** Replaces what the user wrote, `from`, with `to`. Finalizers, the status and others' annotations stay. */
  async edit(tested: TestResource, from: KubeObject, to: KubeObject): Promise<void> {
    const { namespace, name } = tested.identity;
    const path = pathOf({ apiVersion: to.apiVersion, plural: tested.kind.plural }, namespace, name);
    await this.kube.call(
      'PATCH',
      withQuery(path, { fieldValidation: 'Strict' }),
      mergePatch(from, to),
      MERGE,
    );
  }

  /** Nothing, once it is gone. */
  async read(tested: TestResource): Promise<KubeObject | undefined> {
    const live = await this.find(addressOf(tested));
    return live?.metadata.uid === tested.uid ? live : undefined;
  }

  find(address: Address): Promise<KubeObject | undefined> {
    return this.kube.find(pathOf(address, address.namespace, address.name));
  }

  async delete(address: Address, kube = this.kube): Promise<void> {
    await kube
      .call('DELETE', pathOf(address, address.namespace, address.name), { propagationPolicy: 'Background' })
      .catch(unlessGone);
  }

  /** Deletes it, whatever an admission playbook would say. */
  clearAway(address: Address): Promise<void> {
    const as = { 'impersonate-user': EXEMPT_USER, 'impersonate-group': 'system:masters' };
    const { send, clock } = this.kube;
    return this.delete(
      address,
      new Kube((one) => send({ ...one, headers: { ...one.headers, ...as } }), clock),
    );
  }

  async setFinalizers(address: Address, finalizers: string[]): Promise<void> {
    const path = pathOf(address, address.namespace, address.name);
    await this.kube.call('PATCH', path, { metadata: { finalizers } }, MERGE).catch(unlessGone);
  }

  /** Asks for a run though none is due, and gives it: ended, or as far as it got in time. */
  async rerun(tested: TestResource): Promise<TracedRun | undefined> {
    const before = this.runsOf(tested).length;
    let answer: { status: number } | undefined = { status: 429 };
    await this.until(() => {
      if (answer?.status === 429) {
        answer = undefined;
        const event = encodeEvent('/soloist/test', { ...tested.identity, reason: 'soloist test' });
        void this.parts.reconciler.handle(event).then((given) => (answer = given));
      }
      return Promise.resolve(answer);
    });
    return this.runsOf(tested)[before];
  }

  /** Removes the resource and all that its runs created, whatever holds them, so that they affect no later check. */
  async purge(tested: TestResource): Promise<void> {
    if (await this.read(tested)) await this.force(addressOf(tested));
    await this.until(() => Promise.resolve(this.runsOf(tested).every(({ hasEnded }) => hasEnded)));
    const created = writesOf(this.runsOf(tested)).filter(({ write }) => !write.before);
    await Promise.all(
      [...byObject(created).values()].map(async (writes) => {
        const live = await this.find(writes[0].address);
        if (writes.some(({ write }) => write.after.metadata.uid === live?.metadata.uid))
          await this.force(writes[0].address);
      }),
    );
  }

  private async force(address: Address): Promise<void> {
    const uid = (await this.find(address))?.metadata.uid;
    await this.clearAway(address);
    await this.until(async () => {
      const live = await this.find(address);
      if (!live || live.metadata.uid !== uid) return true;
      if (live.metadata.finalizers) await this.setFinalizers(address, []);
      return false;
    });
  }
}

export function addressOf({ kind, identity }: TestResource): Address {
  return { ...identity, plural: kind.plural };
}

/** As RFC 7386 has it, null removes a key. */
export function mergePatch(from: unknown, to: unknown): unknown {
  if (!isMap(from) || !isMap(to)) return to;
  const keys = Object.keys({ ...from, ...to }).filter((key) => (from[key] ?? to[key]) !== undefined);
  return Object.fromEntries(
    keys.map((key) => [key, to[key] === undefined ? null : mergePatch(from[key], to[key])]),
  );
}

function unlessGone(error: unknown): void {
  if (!hasStatus(error, 404)) throw error;
}
