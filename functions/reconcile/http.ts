import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import { http } from '@google-cloud/functions-framework';
import { getTestServer } from '@google-cloud/functions-framework/testing';
import { MAX_EVENT_BYTES, OUTCOME_HEADER, type Answer, type Message } from '../../shared/contract/event.js';
import type { Metrics } from '../../shared/metrics/metrics.js';
import { answerProbe } from '../../shared/metrics/routes.js';
import type { Overflow } from './overflow.js';
import { FULL, type Reconciler } from './reconciler.js';

/** For the bodies of all requests that are still arriving. */
const MAX_ARRIVING_BYTES = 8 * MAX_EVENT_BYTES;
const ARRIVAL_MS = 20_000;
const MAX_CONNECTIONS = 4096;
const TOO_LARGE: Answer = {
  status: 413,
  message: 'The event is over 4 MiB. It need only name the resource.',
};
const CROWDED: Answer = { status: 429, message: 'Too many large events are arriving at once.' };

export interface FunctionOptions {
  reconciler: Reconciler;
  metrics: Metrics;
  /** A run that takes longer is answered 202, and goes on. */
  requestTimeoutMs: number;
  overflow?: Overflow;
}

/**
 * The function's server, not yet listening. functions-framework would buffer 1 GB and answer bad JSON with a stack
 * trace, so the body is read here, within limits, and the framework is handed a request that has none left.
 */
export function functionServer(options: FunctionOptions): Server {
  const messages = new WeakMap<IncomingMessage, Message>();
  const name = `reconcile-${randomUUID()}`;
  http(name, async (request, response) => {
    const message = messages.get(request) ?? { headers: request.headers, body: '' };
    respond(options, response, await answerTo(message, response, options));
  });
  // The framework's only export that makes a server without also binding every interface and exiting on SIGTERM.
  const framework = getTestServer(name);
  const arriving = { bytes: 0 };

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path] = (request.url ?? '').split('?');
    if (path !== '/') return answerProbe(path, response, options.metrics, !options.reconciler.draining);
    if (request.method !== 'POST')
      return respond(options, response, {
        status: 400,
        message: 'Not a CloudEvent: POST one to this address.',
      });
    const body = await readBody(request, response, arriving);
    if (typeof body !== 'string') return respond(options, response, body);
    messages.set(request, { headers: request.headers, body });
    request.headers = { host: request.headers.host };
    framework.emit('request', request, response);
  }

  const listener = (request: IncomingMessage, response: ServerResponse): void =>
    void route(request, response).catch(() => response.destroy());
  const server = createServer(
    {
      requestTimeout: ARRIVAL_MS,
      headersTimeout: ARRIVAL_MS,
      connectionsCheckingInterval: 2000,
      keepAliveTimeout: 65_000,
    },
    listener,
  );
  server.maxConnections = MAX_CONNECTIONS;
  return server.on('checkContinue', listener);
}

function readBody(
  request: IncomingMessage,
  response: ServerResponse,
  arriving: { bytes: number },
): Promise<string | Answer> {
  if (Number(request.headers['content-length']) > MAX_EVENT_BYTES) return Promise.resolve(TOO_LARGE);
  if (request.headers.expect) response.writeContinue();
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise<string | Answer>((resolve, reject) => {
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      arriving.bytes += chunk.length;
      // An event of the usual size gets in however many large ones are dawdling.
      const crowded = arriving.bytes > MAX_ARRIVING_BYTES && size > 16 * 1024;
      if (size <= MAX_EVENT_BYTES && !crowded) return;
      request.off('data', take);
      resolve(crowded ? CROWDED : TOO_LARGE);
    };
    request.on('data', take).on('error', reject);
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
  }).finally(() => {
    arriving.bytes -= size;
    chunks.length = 0;
  });
}

async function answerTo(
  message: Message,
  response: ServerResponse,
  { reconciler, overflow, requestTimeoutMs }: FunctionOptions,
): Promise<Answer> {
  const ended = endOf(response, requestTimeoutMs);
  const handled = reconciler.handle(message);
  const answer = await Promise.race([handled, once(ended, 'abort').then(() => undefined)]);
  if (answer === FULL) return (await overflow?.elsewhere(message, ended)) ?? FULL;
  if (answer) return answer;
  overflow?.outlasted(handled);
  return { status: 202 };
}

/** Aborts when the request's time is up, or its sender has left. No time is no limit. */
function endOf(response: ServerResponse, ms: number): AbortSignal {
  const end = new AbortController();
  const timer = ms > 0 ? setTimeout(() => end.abort(), Math.min(ms, 2 ** 31 - 1)) : undefined;
  finished(response, () => {
    clearTimeout(timer);
    end.abort();
  });
  return end.signal;
}

/** A Broker turns a 2xx with a body into a 502, so those have none. */
function respond({ metrics }: FunctionOptions, response: ServerResponse, answer: Answer): void {
  metrics.answered(answer.status, answer.status === 204 ? answer.outcome : undefined);
  if (answer.status === 204) response.writeHead(204, { [OUTCOME_HEADER]: answer.outcome }).end();
  else if (answer.status === 202) response.writeHead(202).end();
  else refuse(response, answer);
}

/** The rest of the body is read and dropped first: a sender that is cut off while writing never sees the answer. */
function refuse(response: ServerResponse, { status, message }: { status: number; message: string }): void {
  const text = Buffer.from(`${message}\n`);
  const retry = status === 429 || status === 503 ? { 'Retry-After': '1' } : {};
  response
    .writeHead(status, {
      'content-type': 'text/plain; charset=utf-8',
      'content-length': text.length,
      ...retry,
    })
    .write(text);
  const { req: request } = response;
  if (request.complete || request.headers.expect) response.end();
  else request.on('end', () => response.end());
  request.resume();
}
