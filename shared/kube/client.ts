import { sleep, type Clock } from '../clock.js';
import { UserError } from '../errors.js';
import { parseExact, stringifyExact } from '../yaml/exact-json.js';
import type { KubeObject } from './objects.js';
import { bytesOf, Unreachable, type Send } from './transport.js';

const SILENCE_MS = 15_000;
const PAGE = 500;

/** The API server's refusal, in its own words. */
export class ApiError extends UserError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(
      status === 401 ? 'The API server refuses the credential. Renew it, or check the kubeconfig.' : message,
      1,
    );
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function apiErrorOf(status: number, text: string): ApiError {
  try {
    return new ApiError(status, (JSON.parse(text) as { message?: string }).message ?? `HTTP ${status}`);
  } catch {
    return new ApiError(status, `HTTP ${status}: ${text.slice(0, 200).trim()}`);
  }
}

interface List {
  apiVersion: string;
  kind: string;
  metadata: { resourceVersion: string; continue?: string };
  items: KubeObject[] | null;
}

export interface CallOptions {
  contentType?: string;
  accept?: string;
  signal?: AbortSignal;
}

/** JSON calls. Objects are plain values with exact numbers, so one that is read and written back loses nothing. */
export class Kube {
  constructor(
    readonly send: Send,
    readonly clock: Clock,
  ) {}

  async call<T = KubeObject>(
    method: string,
    path: string,
    body?: unknown,
    options: CallOptions = {},
  ): Promise<T> {
    const response = await this.send({
      method,
      path,
      headers: {
        accept: options.accept ?? 'application/json',
        'user-agent': 'soloist',
        ...(body !== undefined && { 'content-type': options.contentType ?? 'application/json' }),
      },
      body: body === undefined ? undefined : Buffer.from(stringifyExact(body)),
      signal: options.signal,
      silenceMs: SILENCE_MS,
    });
    const bytes = await bytesOf(response.body).catch((error: unknown) => {
      throw new Unreachable(path, error);
    });
    if (response.status >= 300) throw apiErrorOf(response.status, bytes.toString());
    return parseExact(bytes.toString()) as T;
  }

  /** Nothing, when there is no such object. */
  async find<T = KubeObject>(path: string): Promise<T | undefined> {
    try {
      return await this.call<T>('GET', path);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Hands over one page at a time, so memory does not grow with the list. Returns the list's resourceVersion. */
  async list(path: string, each: (object: KubeObject) => void, options?: CallOptions): Promise<string> {
    let next = '';
    for (;;) {
      const page = await this.call<List>(
        'GET',
        withQuery(path, { limit: `${PAGE}`, continue: next }),
        undefined,
        options,
      );
      const type = { apiVersion: page.apiVersion, kind: page.kind.replace(/List$/, '') };
      for (const item of page.items ?? []) each({ ...type, ...item });
      if (!page.metadata.continue) return page.metadata.resourceVersion;
      next = page.metadata.continue;
    }
  }
}

/** Sets the parameters that are not empty. */
export function withQuery(path: string, parameters: Record<string, string>): string {
  const [base = '', ...rest] = path.split('?');
  const query = new URLSearchParams(rest.join('?'));
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, value);
  return query.size > 0 ? `${base}?${query.toString()}` : base;
}

/** Runs `attempt` again while it loses a compare-and-swap. */
export async function retryOnConflict<T>(clock: Clock, attempt: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 409) || tries === 30) throw error;
      await sleep(clock, Math.random() * 10 * tries);
    }
  }
}
