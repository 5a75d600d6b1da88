// A line to the real API server, on which a test can refuse or swallow chosen requests.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { request } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Access } from '../../infra/local/kubeconfig.js';
import type { Scope } from './operator.js';

/** `swallow` sends it nowhere and never answers. `unanswered` lets the server act on it, and cuts the connection. */
export type Fault =
  | { status: number; headers?: Record<string, string> }
  | 'swallow'
  | 'unanswered'
  | undefined
  | false;

export async function lineTo(
  scope: Scope,
  access: Access,
  faultFor: (request: IncomingMessage) => Fault,
): Promise<Access> {
  const server = createServer((incoming, response) => {
    const fault = faultFor(incoming);
    if (fault === 'swallow') return;
    if (typeof fault === 'object')
      return void response
        .writeHead(fault.status, fault.headers)
        .end('{"kind":"Status","message":"refused on purpose"}');
    const { method, headers } = incoming;
    const upstream = request(access.server + incoming.url!, { method, headers, ca: access.ca }, (answer) => {
      if (fault) return void response.destroy();
      response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    incoming.pipe(upstream.on('error', () => response.destroy()));
    response.on('close', () => upstream.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.after(() => (server.close(), server.closeAllConnections()));
  return { ...access, server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
