// The server of `soloist serve`. It limits what senders can make the process hold: bytes, time and connections.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { answerRequest, TOO_LARGE, type FunctionOptions } from '../../functions/reconcile/http.js';
import { MAX_EVENT_BYTES, type Answer } from '../../shared/contract/event.js';

/** For the bodies of all requests that are still arriving. */
const MAX_ARRIVING_BYTES = 8 * MAX_EVENT_BYTES;
const ARRIVAL_MS = 20_000;
const MAX_CONNECTIONS = 4096;
const CROWDED: Answer = { status: 429, message: 'Too many large events are arriving at once.' };

/** Not yet listening. */
export function functionServer(options: FunctionOptions): Server {
  const arriving = { bytes: 0 };
  const listener = (request: IncomingMessage, response: ServerResponse): void =>
    void answerRequest(options, request, response, () => readBody(request, response, arriving)).catch(() =>
      response.destroy(),
    );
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
      // An event of the usual size is always let in, however many large ones are still arriving.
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
