import { STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Headers, Upgraded } from '../../../shared/kube/transport.js';
import { endToEnd } from './headers.js';
import type { Reply } from './reply.js';

/** Joins the client's socket to the API server's, for exec, cp, attach and port-forward, over WebSocket or SPDY. */
export function splice({ headers, body, socket: server }: Upgraded, client: Duplex, head: Buffer): void {
  for (const stream of [server, body]) stream.on('error', () => client.end());
  if (client.destroyed) return void server.destroy();
  client.on('close', () => server.destroy());
  client.write(preamble(101, headers));
  server.write(head);
  body.pipe(client).pipe(server);
}

export function refuseUpgrade(client: Duplex, { status, headers, bytes }: Reply): void {
  const all = { ...endToEnd(headers), 'content-length': `${bytes.length}`, connection: 'close' };
  if (client.writable) client.end(Buffer.concat([preamble(status, all), bytes]));
}

function preamble(status: number, headers: Headers): Buffer {
  const lines = Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value) => `${name}: ${value}`),
  );
  return Buffer.from(
    [`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}`, ...lines, '', ''].join('\r\n'),
    'latin1',
  );
}
