import { listsKind } from '../../../shared/kube/kinds.js';
import { LAST_APPLIED, OWNERSHIP, WRITE } from '../../../shared/contract/annotations.js';
import {
  fingerprintOf,
  MARK_KEY_LENGTH,
  markKey,
  type Fingerprint,
  type Parts,
} from '../../../shared/due/fingerprint.js';
import type { Child } from '../../../shared/records/record.js';
import { resourceParts, type Judged } from '../../../shared/due/resource-view.js';
import type { ApiKind } from '../../../shared/kube/discovery.js';
import { groupOf, identityOf, type KubeObject, type Metadata } from '../../../shared/kube/objects.js';
import type { Address } from '../proxy/address.js';
import type { Write } from '../proxy/context.js';
import { bearsOwner, isOfOwnersKind, isOwnerItself, type Owner } from '../proxy/ownership.js';

/** A recorded child, and how a live read found it. */
export interface Sighting {
  child: Child;
  live: KubeObject | 'absent' | 'unknown';
}

/**
 * The fingerprints of one run: taken when it starts, or when a response first shows a child, and advanced only by
 * the run's own writes. A field that someone else changed meanwhile is left as it was, so their edit stays visible.
 */
export class Ledger {
  /** The resource's own. */
  parts: Parts;
  private readonly tracked = new Map<string, Child>();
  private readonly removed = new Set<string>();
  private readonly read = new Set<string>();
  private readonly changed = new Set<string>();

  constructor(
    private readonly owner: Owner,
    private readonly judged: Judged,
    /** The kinds of `wakeOnRead`. */
    private readonly inputKinds: ApiKind[],
    start: { resource: KubeObject; children: Sighting[] },
  ) {
    this.parts = resourceParts(start.resource, judged);
    for (const sighting of start.children) this.carryForward(sighting);
  }

  /** After a run that got to its end, inputs that it no longer read are let go. */
  children(complete: boolean): Child[] {
    return [...this.tracked]
      .filter(([key, { mode }]) => mode !== 'input' || !complete || this.read.has(key))
      .map(([, child]) => child);
  }

  /** Whether the run changed or created the child. */
  hasChanged(child: Child): boolean {
    return this.changed.has(slot(child));
  }

  shown(address: Address, object: KubeObject): void {
    const key = slot({ ...address, ...identityOf(object) });
    const known = this.tracked.get(key);
    const asked = address.name !== undefined && this.inputKind(address) !== undefined;
    if (asked) this.read.add(key);
    if (known) {
      const { instance, ended } = fingerprintOf(object);
      if (ended && instance === known.instance) known.ended = true;
    } else if (!this.removed.has(key)) {
      this.put(
        key,
        this.entry(address.plural, object, { claimed: false, input: asked, keys: appliedKeys(object) }),
      );
    }
  }

  notFound(address: Address): void {
    const kind = this.inputKind(address)?.kind;
    const { apiVersion, plural, namespace, name } = address;
    if (!kind || !name || listsKind(this.judged.watch.blacklist, { apiVersion, kind })) return;
    const key = slot(address);
    this.read.add(key);
    if (!this.tracked.has(key))
      this.tracked.set(key, { apiVersion, kind, plural, namespace, name, mode: 'input', parts: {} });
  }

  wrote({ address, before, after, sent }: Write): void {
    const onlyStatus = address.subresource === 'status';
    if (isOwnerItself(this.owner, address)) return this.wroteResource(before, after, onlyStatus);
    const key = slot(address);
    const known = this.tracked.get(key);
    const keys = [...keysOf(known), ...sentKeys(after.metadata.uid, sent)];
    const fresh = this.entry(address.plural, after, {
      claimed: true,
      input: known?.mode === 'input' || this.read.has(key),
      keys,
    });
    if (before?.metadata.resourceVersion !== after.metadata.resourceVersion) this.changed.add(key);
    if (before && this.removed.has(key)) return;
    this.removed.delete(key);
    this.put(
      key,
      known && fresh && before ? advanceChild(known, fingerprintOf(before), fresh, onlyStatus) : fresh,
    );
  }

  deleted(address: Address): void {
    this.tracked.delete(slot(address));
    this.removed.add(slot(address));
  }

  private wroteResource(before: KubeObject | undefined, after: KubeObject, onlyStatus: boolean): void {
    if (!before || after.metadata.uid !== this.owner.uid) return;
    const moves = (field: string): boolean => !onlyStatus || field === 'status';
    this.parts = advance(
      this.parts,
      resourceParts(before, this.judged),
      resourceParts(after, this.judged),
      moves,
    );
  }

  private carryForward({ child, live }: Sighting): void {
    const input = child.mode === 'input';
    if (input && !this.inputKind(child)) return;
    if (live === 'unknown') this.put(slot(child), input || this.watches(child, true) ? child : undefined);
    else if (live !== 'absent')
      this.put(slot(child), this.entry(child.plural, live, { claimed: !input, input, keys: keysOf(child) }));
    else if (input) this.put(slot(child), { ...child, instance: undefined, parts: {}, status: undefined });
  }

  private put(key: string, child: Child | undefined): void {
    if (child) this.tracked.set(key, child);
    else this.tracked.delete(key);
  }

  /** `claimed`: a run of this resource has written it. `keys`: the labels and annotations that count. */
  private entry(
    plural: string,
    object: KubeObject,
    how: { claimed: boolean; input: boolean; keys: string[] },
  ): Child | undefined {
    const { watch } = this.judged;
    const identity = identityOf(object);
    if (object.metadata.uid === this.owner.uid || listsKind(watch.blacklist, object)) return undefined;
    const isChild =
      this.isChild(object.metadata, how.claimed) &&
      this.watches(identity, this.isReferredTo(object.metadata));
    if (!isChild && !how.input) return undefined;
    const { instance, parts, status, marks, ended, outsiders } = fingerprintOf(object);
    const counted = marks
      .split(' ')
      .filter((mark) => isChild && how.keys.includes(mark.slice(0, MARK_KEY_LENGTH)));
    return {
      ...identity,
      plural,
      mode: isChild ? modeOf(object.metadata) : 'input',
      instance,
      parts,
      marks: counted.length > 0 ? counted : undefined,
      status: listsKind(watch.soloist.wakeOnStatus, object) ? status : undefined,
      ended: ended || undefined,
      outsiders,
    };
  }

  private isChild(metadata: Metadata, claimed: boolean): boolean {
    const policy = metadata.annotations?.[OWNERSHIP];
    return (
      bearsOwner(this.owner, metadata) ||
      this.isReferredTo(metadata) ||
      (claimed && (policy === 'keep' || policy === 'share'))
    );
  }

  /** By name, not UID: what a deleted namesake owned is about to be collected, and must then be made again. */
  private isReferredTo({ ownerReferences = [], namespace }: Metadata): boolean {
    const { owner } = this;
    const inReach = owner.namespace === undefined || owner.namespace === namespace;
    return inReach && ownerReferences.some((one) => isOfOwnersKind(owner, one) && one.name === owner.name);
  }

  private watches(
    child: { apiVersion: string; kind: string; namespace?: string },
    referredTo: boolean,
  ): boolean {
    const { watch } = this.judged;
    // Events expire by themselves.
    const isEvent = child.kind === 'Event' && ['', 'events.k8s.io'].includes(groupOf(child.apiVersion));
    if (!watch.watchDependentResources || isEvent || listsKind(watch.blacklist, child)) return false;
    return child.namespace !== undefined || referredTo || watch.watchClusterScopedResources;
  }

  private inputKind({ apiVersion, plural }: Address): ApiKind | undefined {
    return this.inputKinds.find(
      (kind) => kind.plural === plural && groupOf(kind.apiVersion) === groupOf(apiVersion),
    );
  }
}

function slot({ apiVersion, plural, namespace, name }: Address): string {
  return `${groupOf(apiVersion)}/${plural}/${namespace ?? ''}/${name}`;
}

function modeOf({ annotations = {} }: Metadata): Child['mode'] {
  if (annotations[WRITE] === 'once') return 'once';
  return annotations[OWNERSHIP] === 'share' ? 'shared' : undefined;
}

function advance(known: Parts, before: Parts, after: Parts, moves: (field: string) => boolean): Parts {
  const next = Object.keys({ ...known, ...after }).map((field) => {
    const isOwn = moves(field) && known[field] === before[field];
    return [field, isOwn ? after[field] : known[field]] as const;
  });
  return Object.fromEntries(next.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

function advanceChild(known: Child, before: Fingerprint, fresh: Child, onlyStatus: boolean): Child {
  if (known.instance !== before.instance) return known;
  // Another version of the kind has other fields, so its hashes cannot be compared with ours.
  if (known.apiVersion !== fresh.apiVersion) return fresh;
  const lost = known.marks?.filter((mark) => !before.marks.includes(mark)) ?? [];
  const marks = [...new Set([...(fresh.marks ?? []), ...lost])];
  return {
    ...fresh,
    parts: advance(known.parts, before.parts, fresh.parts, () => !onlyStatus),
    marks: marks.length > 0 ? marks : undefined,
    status: known.status === before.status ? fresh.status : known.status,
    ended: known.ended,
    outsiders: known.outsiders ?? fresh.outsiders,
  };
}

function keysOf(child: Child | undefined): string[] {
  return child?.marks?.map((mark) => mark.slice(0, MARK_KEY_LENGTH)) ?? [];
}

function sentKeys(uid: string, sent: Partial<Metadata>): string[] {
  return (['labels', 'annotations'] as const).flatMap((type) =>
    Object.keys(sent[type] ?? {})
      .filter((key) => !isControllers(key))
      .map((key) => markKey(uid, type, key)),
  );
}

/** A playbook that reads an object and sends it back sends these too. */
function isControllers(key: string): boolean {
  return (
    key === LAST_APPLIED ||
    /^(?:deployment|pv|volume|volume\.beta)\.kubernetes\.io\/|^deprecated\.daemonset\./.test(key)
  );
}

/** A client-side apply that changes nothing sends nothing, but the object says what it sent before. */
function appliedKeys({ metadata }: KubeObject): string[] {
  try {
    return sentKeys(
      metadata.uid,
      (JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? '{}') as KubeObject).metadata,
    );
  } catch {
    return [];
  }
}
