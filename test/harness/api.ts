import { Agent, request } from 'undici';
import type { Access } from '../../infra/local/kubeconfig.js';
import type { Metadata } from '../../shared/kube/objects.js';

/** An object of any kind, whose fields a test may reach into. */
export interface Obj {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: any;
}

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Partial<Metadata> & { generateName?: string };
  [field: string]: unknown;
}

/** The name of a common built-in kind, or any kind in full. */
export type Kind = string | { apiVersion: string; kind: string };

const BUILT_IN: Record<string, string> = {
  Deployment: 'apps/v1',
  ReplicaSet: 'apps/v1',
  StatefulSet: 'apps/v1',
  Job: 'batch/v1',
  Lease: 'coordination.k8s.io/v1',
  Role: 'rbac.authorization.k8s.io/v1',
  RoleBinding: 'rbac.authorization.k8s.io/v1',
  ClusterRole: 'rbac.authorization.k8s.io/v1',
  ClusterRoleBinding: 'rbac.authorization.k8s.io/v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
};

export function manifest(kind: Kind, name: string, rest: Record<string, unknown> = {}): Manifest {
  return { ...inFull(kind), ...rest, metadata: { name, ...(rest.metadata as object) } };
}

function inFull(kind: Kind) {
  if (typeof kind === 'string') return { apiVersion: BUILT_IN[kind] ?? 'v1', kind };
  return { apiVersion: kind.apiVersion, kind: kind.kind };
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** A light client that shares no code with the product's. It works in one namespace; `in` gives another. */
export class Api {
  constructor(
    readonly access: Access,
    readonly namespace = 'default',
    private readonly dispatcher = new Agent({ connect: { ca: access.ca }, connections: 16 }),
    private readonly resources = new Map<string, { name: string; namespaced: boolean }>(),
  ) {}

  in(namespace: string): Api {
    return new Api(this.access, namespace, this.dispatcher, this.resources);
  }

  /** Sends a string as it is and anything else as JSON. Resolves to the answer's text; throws unless it is 2xx. */
  async text(method: string, path: string, body?: unknown, type = 'application/json'): Promise<string> {
    const login = this.access.token ? { authorization: `Bearer ${this.access.token}` } : {};
    const response = await request(this.access.server + path, {
      method,
      dispatcher: this.dispatcher,
      headers: { ...login, 'content-type': type, 'user-agent': 'tester' },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new ApiError(response.statusCode, `${method} ${path}: ${text}`);
    return text;
  }

  async request(method: string, path: string, body?: unknown, type?: string): Promise<Obj> {
    return JSON.parse(await this.text(method, path, body, type)) as Obj;
  }

  async path(kind: Kind, name?: string): Promise<string> {
    const full = inFull(kind);
    const base = full.apiVersion === 'v1' ? '/api/v1' : `/apis/${full.apiVersion}`;
    const key = `${base}/${full.kind}`;
    if (!this.resources.has(key)) {
      for (const found of (await this.request('GET', base)).resources) {
        if (!found.name.includes('/')) this.resources.set(`${base}/${found.kind}`, found);
      }
    }
    const resource = this.resources.get(key);
    if (!resource) throw new Error(`The API server does not serve ${key}`);
    const scope = resource.namespaced && this.namespace ? `/namespaces/${this.namespace}` : '';
    return `${base}${scope}/${resource.name}${name ? `/${name}` : ''}`;
  }

  async get(kind: Kind, name: string): Promise<Obj> {
    return this.request('GET', await this.path(kind, name));
  }

  /** Null where `get` would throw a 404. */
  async find(kind: Kind, name: string): Promise<Obj | null> {
    try {
      return await this.get(kind, name);
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return null;
      throw error;
    }
  }

  async list(kind: Kind, labelSelector = ''): Promise<Obj[]> {
    const query = new URLSearchParams({ labelSelector }).toString();
    return (await this.request('GET', `${await this.path(kind)}?${query}`)).items as Obj[];
  }

  async create(object: Manifest): Promise<Obj> {
    return this.request(
      'POST',
      await this.in(object.metadata.namespace ?? this.namespace).path(object),
      object,
    );
  }

  /** An array is a JSON Patch, anything else a merge patch. `name` may end in a subresource: `web/status`. */
  async patch(kind: Kind, name: string, patch: unknown): Promise<Obj> {
    const type = `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json`;
    return this.request('PATCH', await this.path(kind, name), patch, type);
  }

  async delete(kind: Kind, name: string): Promise<void> {
    await this.request('DELETE', await this.path(kind, name), { propagationPolicy: 'Background' });
  }
}

/** The owners of an object, as `Kind/name`. */
export function ownersOf(object: Obj): string[] {
  return (object.metadata.ownerReferences ?? []).map(({ kind, name }) => `${kind}/${name}`);
}

export function conditionOf(object: Obj, type: string): Record<string, any> | undefined {
  return (object.status?.conditions as Record<string, any>[] | undefined)?.find(
    (found) => found.type === type,
  );
}
