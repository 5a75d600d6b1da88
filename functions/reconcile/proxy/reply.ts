import { STATUS_CODES, type ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { parseExact, stringifyExact } from '../../../shared/yaml/exact-json.js';
import { isMap, type KubeObject } from '../../../shared/kube/objects.js';
import { bytesOf, type Headers, type Response } from '../../../shared/kube/transport.js';
import { endToEnd } from './headers.js';

/** A whole response, held in memory. */
export interface Reply {
  status: number;
  headers: Headers;
  bytes: Buffer;
}

export async function replyOf({ status, headers, body }: Response): Promise<Reply> {
  return { status, headers, bytes: await bytesOf(body) };
}

export function responseOf({ status, headers, bytes }: Reply): Response {
  return { status, headers, body: Readable.from([bytes]) };
}

export function jsonReply(status: number, value: unknown): Reply {
  return {
    status,
    headers: { 'content-type': 'application/json' },
    bytes: Buffer.from(stringifyExact(value)),
  };
}

/** A refusal of ours. It has the form of the API server's, so that every client shows the message. */
export function refusal(code: number, message: string): Reply {
  const reason = STATUS_CODES[code]?.replaceAll(' ', '');
  return jsonReply(code, {
    apiVersion: 'v1',
    kind: 'Status',
    status: 'Failure',
    code,
    reason,
    message: `Soloist: ${message}`,
  });
}

export function isOk({ status }: { status: number }): boolean {
  return status >= 200 && status < 300;
}

export function valueOf({ headers, bytes }: Omit<Reply, 'status'>): unknown {
  if (!String(headers['content-type']).includes('json')) return undefined;
  try {
    return parseExact(bytes.toString());
  } catch {
    return undefined;
  }
}

/** Returns undefined unless the answer is a whole object. A table or a metadata-only answer is not. */
export function asObject(value: unknown): KubeObject | undefined {
  const whole = isMap(value) && isMap(value.metadata) && !String(value.apiVersion).startsWith('meta.k8s.io/');
  return whole && typeof (value as KubeObject).metadata.uid === 'string' ? (value as KubeObject) : undefined;
}

/** The objects in an answer that is one object or a list. */
export function objectsIn(value: unknown): KubeObject[] {
  const single = asObject(value);
  if (single) return [single];
  if (!isMap(value) || !Array.isArray(value.items)) return [];
  const type = { apiVersion: value.apiVersion, kind: String(value.kind).replace(/List$/, '') };
  return value.items.flatMap((item: object) => asObject({ ...type, ...item }) ?? []);
}

export function writeReply(response: ServerResponse, { status, headers, bytes }: Reply): void {
  response.writeHead(status, { ...endToEnd(headers), 'content-length': bytes.length }).end(bytes);
}
