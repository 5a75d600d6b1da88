import { randomUUID } from 'node:crypto';
import { CloudEvent, HTTP } from 'cloudevents';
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
  // The SDK encodes the event, so that Soloist is not tested against its own idea of the format.
  const { headers, body } = HTTP[mode ?? 'binary'](
    new CloudEvent({ id, source, type, datacontenttype: 'application/json', data }),
  );
  return post(url, headers as Record<string, string>, body as string);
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
