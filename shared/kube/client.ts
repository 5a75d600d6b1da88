import { pauseAfter, SILENCE_MS } from './patience.js';
import { sleep, type Clock } from '../clock.js';
import { UserError } from '../errors.js';
import { parseExact, stringifyExact } from '../yaml/exact-json.js';
import type { KubeObject } from './objects.js';
import { bytesOf, Unreachable, type Headers, type Request, type Send } from './transport.js';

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

interface Answered {
  status: number;
  headers: Headers;
  bytes: Buffer;
}

export interface CallOptions {
  contentType?: string;
  accept?: string;
  signal?: AbortSignal;
  /** For a request that is of no use if it is late. */
  silenceMs?: number;
  /** See `Attempt`. */
  insists?: boolean;
}

/** JSON calls. Objects are plain values with exact numbers, so one that is read and written back loses nothing. */
export class Kube {
  constructor(
    readonly send: Send,
    readonly clock: Clock,
    private readonly defaults: Pick<CallOptions, 'insists'> = {},
  ) {}

  async call<T = KubeObject>(
    method: string,
    path: string,
    body?: unknown,
    options: CallOptions = {},
  ): Promise<T> {
    const { status, bytes } = await this.persist(
      {
        method,
        path,
        headers: {
          accept: options.accept ?? 'application/json',
          'user-agent': 'soloist',
          ...(body !== undefined && { 'content-type': options.contentType ?? 'application/json' }),
        },
        body: body === undefined ? undefined : Buffer.from(stringifyExact(body)),
        signal: options.signal,
        silenceMs: options.silenceMs ?? SILENCE_MS,
      },
      options.insists ?? this.defaults.insists,
    );
    if (status >= 300) throw apiErrorOf(status, bytes.toString());
    return parseExact(bytes.toString()) as T;
  }

  /** Nothing, when there is no such object. */
  async find<T = KubeObject>(path: string, options?: CallOptions): Promise<T | undefined> {
    try {
      return await this.call<T>('GET', path, undefined, options);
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

  /** Sends the request as often as `pauseAfter` says, and gives the last answer. */
  private async persist(request: Request, insists?: boolean): Promise<Answered> {
    const began = this.clock.monotonic();
    for (let number = 1; ; number++) {
      const result = await this.attempt(request);
      const answer = result instanceof Unreachable ? undefined : result;
      const pause = pauseAfter({
        method: request.method,
        number,
        elapsedMs: this.clock.monotonic() - began,
        insists,
        answer,
      });
      if (pause) await sleep(this.clock, pause, request.signal);
      if (pause !== undefined && !request.signal?.aborted) continue;
      if (result instanceof Unreachable) throw result;
      return result;
    }
  }

  private async attempt(request: Request): Promise<Answered | Unreachable> {
    try {
      const { status, headers, body } = await this.send(request);
      return await bytesOf(body).then(
        (bytes) => ({ status, headers, bytes }),
        (error: unknown) => new Unreachable(request.path, error),
      );
    } catch (error) {
      if (error instanceof Unreachable) return error;
      throw error;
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
