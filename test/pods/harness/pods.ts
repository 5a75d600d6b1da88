import { once } from 'node:events';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { conditionOf, manifest, type Api, type Obj } from '../../harness/api.js';
import { eventually, Hopeless } from '../../harness/eventually.js';
import type { TestNode } from './node.js';

/** The least that the `restricted` level asks of a container. */
export const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

/** The Pods of one namespace. */
export class Pods {
  readonly api: Api;

  constructor(
    readonly node: TestNode,
    readonly namespace: string,
  ) {
    this.api = node.api.in(namespace);
  }

  kubectl(args: string[], input?: string): Promise<string> {
    return this.node.kubectl([`--namespace=${this.namespace}`, ...args], input);
  }

  /** Creates a Pod of one container, whose `securityContext` is added to the restricted one. */
  create(name: string, container: Record<string, any>, spec: Record<string, unknown> = {}): Promise<Obj> {
    const securityContext = { ...RESTRICTED, ...container.securityContext };
    const containers = [{ name: 'main', imagePullPolicy: 'Never', ...container, securityContext }];
    return this.api.create(manifest('Pod', name, { spec: { ...spec, containers } }));
  }

  /** Gives up at once if a container has restarted more often than that. */
  ready(name: string, restarts = 0): Promise<Obj> {
    return eventually(
      async () => {
        const pod = await this.api.get('Pod', name);
        const count = pod.status.containerStatuses?.[0].restartCount ?? 0;
        if (count > restarts || pod.status.phase === 'Failed')
          throw new Hopeless(`Pod ${name} has crashed:\n${await this.logs(name)}`);
        return count === restarts && conditionOf(pod, 'Ready')?.status === 'True' && pod;
      },
      { what: `Pod ${name} is ready` },
    );
  }

  /** Waits for the end of a Pod that has `restartPolicy: Never`. */
  async ended(name: string): Promise<{ exitCode: number; logs: string }> {
    const { exitCode } = await eventually(
      async () => (await this.api.get('Pod', name)).status.containerStatuses[0].state.terminated ?? null,
      { what: `Pod ${name} has ended` },
    );
    return { exitCode, logs: await this.logs(name) };
  }

  async logs(name: string): Promise<string> {
    return this.api.text('GET', await this.api.path('Pod', `${name}/log`));
  }

  /** Resolves, once the log is open, to a promise of all of it. So it can be read after the Pod has gone. */
  async follow(name: string): Promise<{ whole: Promise<string> }> {
    const { server, ca, token } = this.api.access;
    const url = `${server}${await this.api.path('Pod', `${name}/log`)}?follow=true`;
    const [response] = await once(
      get(url, { ca, headers: { authorization: `Bearer ${token}` } }),
      'response',
    );
    return { whole: text(response) };
  }

  exec(name: string, ...command: string[]): Promise<string> {
    return this.kubectl(['exec', name, '--', ...command]);
  }

  /** SIGKILL for every process of the Pod's first container, as at its memory limit. */
  async kill(name: string): Promise<void> {
    await this.node.ctr('tasks', 'kill', '--all', '--signal=SIGKILL', await this.containerId(name));
  }

  /** The files of that name below the container's /var, as root on the node sees them. /tmp and HOME lie there too. */
  async find(name: string, file: string): Promise<string[]> {
    const id = await this.containerId(name);
    const [, pid] = new RegExp(`^${id} +(\\d+)`, 'm').exec(await this.node.ctr('tasks', 'list'))!;
    const found = await this.node.run('find', `/proc/${pid}/root/var`, '-name', file);
    return found.split('\n').filter(Boolean);
  }

  async containerId(name: string): Promise<string> {
    const { status } = await this.api.get('Pod', name);
    return status.containerStatuses[0].containerID.replace('containerd://', '');
  }

  async remove(report: boolean): Promise<void> {
    if (report) console.error(await this.#report());
    await this.api.delete('Namespace', this.namespace);
    // The namespace's controller would take seconds to get to them.
    for (const kind of ['Deployment', 'ReplicaSet', 'Job', 'Pod'])
      await this.api.request('DELETE', await this.api.path(kind), { gracePeriodSeconds: 0 });
  }

  async #report(): Promise<string> {
    const parts = [await this.kubectl(['get', 'pods,events'])];
    for (const { metadata } of await this.api.list('Pod'))
      parts.push(`Log of ${metadata.name}:\n${await this.logs(metadata.name).catch(String)}`);
    return parts.join('\n');
  }
}
