import { randomUUID } from 'node:crypto';
import { request } from 'undici';

export const EVENT_TYPE = 'dev.soloist.reconcile.v1';

export interface Answer {
  status: number;
  outcome?: string;
  headers: Record<string, string | string[] | undefined>;
  body: string;
}

export interface EventOptions {
  id?: string;
  source?: string;
  type?: string;
  mode?: 'binary' | 'structured';
}

/** The data of an event that names one of an operator's resources. */
export function eventFor(
  { apiVersion, kind, namespace }: { apiVersion: string; kind: string; namespace?: string },
  name: string,
  rest: Record<string, unknown> = {},
) {
  return { apiVersion, kind, namespace, name, ...rest };
}

export function sendEvent(url: string, data: unknown, options: EventOptions = {}): Promise<Answer> {
  const { id = randomUUID(), source = 'test', type = EVENT_TYPE, mode } = options;
  if (mode === 'structured') {
    const event = { specversion: '1.0', id, source, type, datacontenttype: 'application/json', data };
    return post(url, { 'content-type': 'application/cloudevents+json' }, JSON.stringify(event));
  }
  const headers = { 'ce-specversion': '1.0', 'ce-id': id, 'ce-source': source, 'ce-type': type };
  return post(url, { ...headers, 'content-type': 'application/json' }, JSON.stringify(data));
}

export async function post(url: string, headers: Record<string, string>, body: string): Promise<Answer> {
  const response = await request(url, { method: 'POST', headers, body, reset: true });
  return {
    status: response.statusCode,
    outcome: response.headers['soloist-outcome'] as string | undefined,
    headers: response.headers,
    body: await response.body.text(),
  };
}
