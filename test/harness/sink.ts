import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { generate } from 'selfsigned';
import type { Scope } from './operator.js';

export interface Identity {
  key: string;
  cert: string;
}

/** A new self-signed certificate for 127.0.0.1. */
export async function loopbackIdentity(name: string): Promise<Identity> {
  const { private: key, cert } = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  return { key, cert };
}

/** A loopback server that keeps what it is sent. By default it accepts each event at once, as some Brokers do. */
export async function startSink(
  scope: Scope,
  answer: (response: ServerResponse, nth: number) => unknown = (response) => response.writeHead(202).end(),
  tls?: Identity,
) {
  const requests: { headers: IncomingHttpHeaders; body: string; at: number }[] = [];
  const listener: RequestListener = (request, response) => {
    text(request).then(
      (body) => answer(response, requests.push({ headers: request.headers, body, at: Date.now() })),
      () => response.destroy(),
    );
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.after(() => server.close().closeAllConnections());
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}
