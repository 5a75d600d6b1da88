import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../../harness/api.js';

export interface SeenPod {
  name: string;
  /** The Knative Service's name, or else the component. */
  of: string;
  restarts: number;
  /** When it was first seen to be stopping, or gone. */
  stoppedAt?: number;
}

/** Remembers every Pod that a namespace has had. A Pod lives for seconds at least, so looking once a second misses none. */
export class PodWatch {
  readonly #seen = new Map<string, SeenPod>();
  readonly #loop: Promise<void>;
  #stopped = false;

  constructor(private readonly api: Api) {
    this.#loop = this.#run();
  }

  of(owner: string): SeenPod[] {
    return [...this.#seen.values()].filter(({ of }) => of === owner);
  }

  running(owner: string): SeenPod[] {
    return this.of(owner).filter(({ stoppedAt }) => stoppedAt === undefined);
  }

  restarted(): SeenPod[] {
    return [...this.#seen.values()].filter(({ restarts }) => restarts > 0);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#loop;
  }

  async #run(): Promise<void> {
    while (!this.#stopped) await Promise.allSettled([this.#look(), sleep(1000)]);
  }

  async #look(): Promise<void> {
    const pods = await this.api.list('Pod');
    for (const { metadata, status } of pods) {
      const { name, labels = {} } = metadata;
      const of = labels['serving.knative.dev/service'] ?? labels['app.kubernetes.io/component']!;
      const restarts = Math.max(0, ...(status.containerStatuses ?? []).map((one: any) => one.restartCount));
      this.#seen.set(name, { ...this.#seen.get(name), name, of, restarts });
    }
    const running = pods
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name);
    for (const pod of this.#seen.values()) if (!running.includes(pod.name)) pod.stoppedAt ??= Date.now();
  }
}
