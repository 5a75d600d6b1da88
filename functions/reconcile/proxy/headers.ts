import type { Headers } from '../../../shared/kube/transport.js';

const HOP_BY_HOP =
  /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host|content-length)$/;
const TOKEN_PROTOCOL = 'base64url.bearer.authorization.k8s.io.';

export function endToEnd(headers: Headers): Headers {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/**
 * The client's headers as they go upstream: without its credential, and asking for answers that we can read.
 * With `actAs`, the client's own impersonation headers are dropped, so it cannot act as anyone else.
 */
export function upstreamHeaders(headers: Headers, actAs: string | undefined): Headers {
  const dropped = (name: string): boolean =>
    name === 'authorization' ||
    name === 'accept-encoding' ||
    (actAs !== undefined && name.startsWith('impersonate-'));
  const result = Object.fromEntries(Object.entries(endToEnd(headers)).filter(([name]) => !dropped(name)));
  const without = (name: string, unwanted: (item: string) => boolean): string =>
    [result[name] ?? []]
      .flat()
      .flatMap((line) => line.split(','))
      .filter((item) => !unwanted(item.trim()))
      .join(',');

  const readable = without('accept', (type) => /^application\/(?:vnd\.kubernetes\.protobuf|cbor)/.test(type));
  if (readable) result.accept = readable;
  const protocols = without('sec-websocket-protocol', (protocol) => protocol.startsWith(TOKEN_PROTOCOL));
  delete result['sec-websocket-protocol'];
  return {
    ...result,
    ...(protocols && { 'sec-websocket-protocol': protocols }),
    ...(actAs && { 'impersonate-user': actAs }),
  };
}

/** Drops the formats other than JSON. Clients decode by the answer's content type, and JSON is YAML too. */
export function acceptingJson(headers: Headers): Headers {
  const types = String(headers.accept ?? '')
    .split(',')
    .filter((type) => /^\s*application\/json/.test(type));
  return { ...headers, accept: types.join(',') || 'application/json' };
}

/** Node joins repeated headers, but the API server takes each line of Impersonate-Group for one group. */
export function headersOf(request: { headersDistinct: NodeJS.Dict<string[]> }): Headers {
  return Object.fromEntries(
    Object.entries(request.headersDistinct).map(([name, values]) => [
      name,
      values?.length === 1 ? values[0] : values,
    ]),
  );
}
