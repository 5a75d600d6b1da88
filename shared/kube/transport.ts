import { PassThrough, type Duplex, type Readable } from 'node:stream';
import { createSecureContext } from 'node:tls';
import { setFlagsFromString } from 'node:v8';
import { Pool, ProxyAgent, type Dispatcher } from 'undici';
import { messageOf, UserError } from '../errors.js';
import type { ClusterClock } from './cluster-clock.js';
import type { Credential, Credentials } from './credentials.js';

export type Headers = Record<string, string | string[] | undefined>;

export interface Request {
  method: string;
  /** With its query. */
  path: string;
  headers: Headers;
  body?: Buffer | Readable;
  signal?: AbortSignal;
  /** How long the server may be silent. Without it, for ever, as watches and logs need. */
  silenceMs?: number;
}

export interface Response {
  status: number;
  headers: Headers;
  body: Readable;
}

/** A connection that has changed its protocol. `body` is what the server sends on it. */
export interface Upgraded extends Response {
  socket: Duplex;
}

export type Send = (request: Request) => Promise<Response>;

/** Stands around each request, to watch it. */
export type Around = <T extends Response>(
  request: Request,
  send: (request: Request) => Promise<T>,
) => Promise<T>;

export class Unreachable extends UserError {
  constructor(server: string, cause: unknown) {
    super(
      `Cannot reach the API server at ${server}: ${messageOf(cause)}. Check the cluster and the kubeconfig.`,
      1,
    );
  }
}

/**
 * undici's HTTP parser is WebAssembly. V8 would optimise it in the background, which costs a tenth of the CPU time of a
 * start. Call this just before the first connection: with a flag changed, V8 refuses the compiled form of Node's own modules.
 */
export function spareOptimising(): void {
  setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
}

/** Carries bytes to the API server under the operator's credential, over pooled connections. */
export class Transport {
  readonly server: URL;
  private readonly prefix: string;
  private pool?: { dispatcher: Dispatcher; cert?: string; ca?: string };

  constructor(
    private readonly credentials: Credentials,
    private readonly clock?: ClusterClock,
    private readonly around: Around = (request, send) => send(request),
  ) {
    this.server = new URL(credentials.access.cluster.server);
    this.prefix = this.server.pathname.replace(/\/$/, '');
  }

  readonly send: Send = async (request) => {
    const attempt = (): Promise<Response> => this.around(request, (one) => this.attempt(one));
    const response = await attempt();
    if (response.status !== 401) return response;
    this.credentials.refused();
    if (request.body && !Buffer.isBuffer(request.body)) return response;
    discard(response);
    return attempt();
  };

  /** Asks for the protocol in the `upgrade` header. undici's own `upgrade()` drops a refusal, which clients need. */
  upgrade(request: Request): Promise<Response | Upgraded> {
    return this.around(request, (one) => this.attemptUpgrade(one));
  }

  async close(): Promise<void> {
    await this.pool?.dispatcher.destroy();
  }

  private async attemptUpgrade({
    method,
    path,
    headers: { upgrade, ...headers },
  }: Request): Promise<Response | Upgraded> {
    const credential = await this.credentials.current();
    const options = {
      origin: this.server.origin,
      method,
      path: this.prefix + path,
      upgrade: String(upgrade),
      headers: withCredential(headers, credential),
    };
    return new Promise((resolve, reject) => {
      const body = new PassThrough().on('error', () => undefined);
      this.dispatcher(credential).dispatch(options, {
        onRequestStart: () => undefined,
        onRequestUpgrade: (_controller, status, headers, socket) =>
          resolve({ status, headers, body: socket, socket }),
        onResponseStart: (_controller, status, headers) => {
          if (status >= 200) resolve({ status, headers, body });
        },
        onResponseData: (_controller, chunk) => body.write(chunk),
        onResponseEnd: () => body.end(),
        onResponseError: (_controller, error) => {
          body.destroy(error);
          reject(new Unreachable(this.server.origin, error));
        },
      });
    });
  }

  private async attempt({ method, path, headers, body, signal, silenceMs = 0 }: Request): Promise<Response> {
    const credential = await this.credentials.current();
    const sentAt = this.clock?.wall() ?? 0;
    try {
      const answer = await this.dispatcher(credential).request({
        origin: this.server.origin,
        method,
        path: this.prefix + path,
        headers: withCredential(headers, credential),
        body,
        signal,
        headersTimeout: silenceMs,
        bodyTimeout: silenceMs,
      });
      this.clock?.heard(String(answer.headers.date), sentAt);
      return { status: answer.statusCode, headers: answer.headers, body: answer.body };
    } catch (error) {
      throw new Unreachable(this.server.origin, error);
    }
  }

  private dispatcher({ tls }: Credential): Dispatcher {
    if (this.pool && this.pool.cert === tls.cert && this.pool.ca === tls.ca) return this.pool.dispatcher;
    const { 'proxy-url': proxyUrl } = this.credentials.access.cluster;
    // Without a context, each connection would parse the certificates again.
    const connect = { ...tls, secureContext: createSecureContext(tls) };
    spareOptimising();
    const dispatcher = proxyUrl
      ? new ProxyAgent({ uri: proxyUrl, requestTls: connect })
      : new Pool(this.server.origin, { connect, keepAliveTimeout: 20_000 });
    void this.pool?.dispatcher.close();
    this.pool = { dispatcher, cert: tls.cert, ca: tls.ca };
    return dispatcher;
  }
}

function withCredential(headers: Headers, credential: Credential): Headers {
  // A request that impersonates someone must not gain the groups that the kubeconfig impersonates.
  const own = Object.entries(credential.headers).filter(
    ([name]) => !(headers['impersonate-user'] && name.startsWith('impersonate-')),
  );
  return { ...Object.fromEntries(own), ...headers };
}

function discard({ body }: Response): void {
  body.on('error', () => undefined).resume();
}

/** Reads to the end, but keeps nothing after the chunk that passes `limit`. */
export async function bytesOf(stream: Readable, limit = Infinity): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if (size <= limit) chunks.push(chunk);
    size += chunk.length;
  }
  return Buffer.concat(chunks);
}
