import { withQuery } from '../../../shared/kube/client.js';
import { parseExact, stringifyExact } from '../../../shared/yaml/exact-json.js';
import type { Send } from '../../../shared/kube/transport.js';

/**
 * Every request of a plan passes through here, and each write becomes a server-side dry run. The API server ignores the query of a
 * DELETE that has a body, so there the body is replaced too.
 */
export function dryRunOnly(send: Send): Send {
  return (request) => {
    if (request.method === 'GET' || request.method === 'HEAD') return send(request);
    const path = withQuery(request.path, { dryRun: 'All' });
    if (request.method !== 'DELETE') return send({ ...request, path });
    const body = Buffer.from(stringifyExact({ ...deleteOptions(request.body), dryRun: ['All'] }));
    return send({
      ...request,
      path,
      body,
      headers: { ...request.headers, 'content-type': 'application/json' },
    });
  };
}

function deleteOptions(body: unknown): object {
  try {
    return Buffer.isBuffer(body) ? (parseExact(body.toString()) as object) : {};
  } catch {
    return {};
  }
}
