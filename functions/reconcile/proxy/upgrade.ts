import { STATUS_CODES, type ClientRequest, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { bytesOf, type Headers } from '../../../shared/kube/transport.js';
import { endToEnd, headersOf } from './headers.js';
import { refusal, type Reply } from './reply.js';

/** Joins the client's socket to the API server's, for exec, cp, attach and port-forward, over WebSocket or SPDY. */
export function splice(upstream: ClientRequest, client: Duplex, head: Buffer): void {
  client.on('close', () => upstream.destroy());
  upstream.on('error', (error) => refuseUpgrade(client, refusal(502, error.message)));
  upstream.on('response', (response: IncomingMessage) => {
    bytesOf(response).then(
      (bytes) =>
        refuseUpgrade(client, { status: response.statusCode ?? 502, headers: response.headers, bytes }),
      () => client.destroy(),
    );
  });
  upstream.on('upgrade', (response: IncomingMessage, server: Duplex, serverHead: Buffer) => {
    server.on('error', () => client.end());
    client.on('close', () => server.destroy());
    client.write(Buffer.concat([preamble(101, headersOf(response)), serverHead]));
    server.write(head);
    server.pipe(client).pipe(server);
  });
  upstream.end();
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
