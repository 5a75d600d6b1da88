import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../shared/errors.js';
import { hasStatus, type Kube } from '../../shared/kube/client.js';
import { pathOf } from '../../shared/kube/discovery.js';
import type { KubeObject } from '../../shared/kube/objects.js';
import { LEASES, microTime, type LeaseSpec } from '../../shared/records/lease-store.js';

export interface ElectionOptions {
  namespace: string;
  name: string;
  leaseMs: number;
  renewDeadlineMs: number;
  log: Logger;
  elected(): void;
  /** Leadership has lapsed. The election goes on. */
  deposed(): void;
}

/** client-go's protocol on the same Lease, so that Soloist and the Ansible Operator take turns during a rollout. */
export class Election {
  private readonly identity = `${hostname()}_${randomUUID()}`;
  private readonly abort = new AbortController();
  private readonly loop: Promise<void>;
  /** The Lease as we last wrote it, while we lead. */
  private held?: KubeObject;
  private deadline?: NodeJS.Timeout;
  /** Another's lease runs out by our clock, counted from when we saw it change. */
  private observed = { version: '', at: 0 };
  private problem = '';

  constructor(
    private readonly kube: Kube,
    private readonly options: ElectionOptions,
  ) {
    this.loop = this.campaign();
  }

  /** Hands over at once, so that the next leader need not sit out the lease. */
  async resign(): Promise<void> {
    this.abort.abort();
    await this.loop;
    clearTimeout(this.deadline);
    if (!this.held) return;
    const spec = { ...(this.held.spec as LeaseSpec), holderIdentity: '', leaseDurationSeconds: 1 };
    await this.kube.call('PUT', this.path(this.options.name), { ...this.held, spec }).catch(() => undefined);
  }

  private async campaign(): Promise<void> {
    const { signal } = this.abort;
    while (!signal.aborted) {
      await this.attempt().catch((error: unknown) => {
        if (hasStatus(error, 409) || this.problem === messageOf(error)) return;
        this.problem = messageOf(error);
        this.options.log.warn(`Leader election: ${this.problem}`);
      });
      await sleep(Math.min(2000, this.options.renewDeadlineMs / 3), undefined, { signal }).catch(
        () => undefined,
      );
    }
  }

  private async attempt(): Promise<void> {
    try {
      if (this.held) return await this.write(this.held);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
    const lease = await this.kube.find(this.path(this.options.name));
    if (!lease || this.isFree(lease)) return this.write(lease);
    this.depose();
  }

  private isFree({ metadata, spec }: KubeObject): boolean {
    const { holderIdentity, leaseDurationSeconds = 0 } = (spec ?? {}) as LeaseSpec;
    if (this.observed.version !== metadata.resourceVersion)
      this.observed = { version: metadata.resourceVersion, at: performance.now() };
    return (
      !holderIdentity ||
      holderIdentity === this.identity ||
      performance.now() - this.observed.at > leaseDurationSeconds * 1000
    );
  }

  private async write(lease: KubeObject | undefined): Promise<void> {
    const { name, leaseMs, renewDeadlineMs } = this.options;
    const sent = performance.now();
    const now = microTime(Date.now());
    const old = (lease?.spec ?? {}) as LeaseSpec;
    const takeover = old.holderIdentity !== this.identity && {
      acquireTime: now,
      leaseTransitions: (old.leaseTransitions ?? -1) + 1,
    };
    const spec = {
      ...old,
      ...takeover,
      holderIdentity: this.identity,
      renewTime: now,
      leaseDurationSeconds: Math.ceil(leaseMs / 1000),
    };
    const written = await (lease
      ? this.kube.call('PUT', this.path(name), { ...lease, spec })
      : this.kube.call('POST', this.path(), { metadata: { name }, spec }));
    const isNew = !this.held;
    this.held = written;
    this.problem = '';
    clearTimeout(this.deadline);
    this.deadline = setTimeout(() => this.depose(), sent + renewDeadlineMs - performance.now());
    if (isNew && !this.abort.signal.aborted) this.options.elected();
  }

  private depose(): void {
    if (!this.held) return;
    this.held = undefined;
    this.options.deposed();
  }

  private path(name?: string): string {
    return pathOf(LEASES, this.options.namespace, name);
  }
}
