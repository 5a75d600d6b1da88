import type { Logger } from 'pino';
import type { Once } from '../once.js';
import { hash } from '../due/fingerprint.js';
import { messageOf } from '../errors.js';
import { hasStatus, type Kube } from '../kube/client.js';
import { pathOf } from '../kube/discovery.js';
import type { KubeObject } from '../kube/objects.js';

const EVENTS = { apiVersion: 'v1', plural: 'events' };
const MAX_MESSAGE = 1000;

/** What a resource's owner should hear of: it goes to the log, and to Kubernetes Events where we may write them. */
export class KubernetesEvents {
  private readonly posted: Promise<void>[] = [];

  constructor(
    private readonly via: { kube: Kube; once: Once; log: Logger },
    private readonly resource: KubeObject,
  ) {}

  warnOnce(reason: string, message: string): void {
    const key = hash(this.resource.metadata.uid, message, 20);
    if (!this.via.once.first(key)) return;
    this.via.log.warn({ reason }, message);
    this.post('Warning', reason, message, key);
  }

  /** Instances that post the same `key` make one Event between them. */
  post(type: 'Normal' | 'Warning', reason: string, message: string, key: string): void {
    const { apiVersion, kind, metadata } = this.resource;
    const now = new Date(this.via.kube.clock.now()).toISOString();
    const event = {
      metadata: {
        name: `${kind.toLowerCase()}.${Buffer.from(hash(metadata.uid, [reason, key])).toString('hex')}`,
      },
      involvedObject: {
        apiVersion,
        kind,
        namespace: metadata.namespace,
        name: metadata.name,
        uid: metadata.uid,
      },
      source: { component: 'soloist' },
      type,
      reason,
      message: message.slice(0, MAX_MESSAGE),
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    };
    const sent = this.via.kube.call('POST', pathOf(EVENTS, metadata.namespace ?? 'default'), event);
    this.posted.push(
      sent.then(
        () => undefined,
        (error: unknown) => this.refused(error),
      ),
    );
  }

  async flush(): Promise<void> {
    await Promise.all(this.posted);
  }

  private refused(error: unknown): void {
    if (hasStatus(error, 409) || !this.via.once.first('events')) return;
    this.via.log.info(
      `Kubernetes Events were not written, so warnings are in this log only: ${messageOf(error)}`,
    );
  }
}
