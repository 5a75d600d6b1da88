import { request } from 'undici';
import { OUTCOME_HEADER, type Message } from '../../shared/contract/event.js';
import { bytesOf } from '../../shared/kube/transport.js';

/** What came back. A Broker's 202 says only that it has the event. */
export interface Receipt {
  status: number;
  outcome?: string;
  message?: string;
}

/** Rejects when the sink cannot be reached. Waits as long as the run takes, unless `signal` says otherwise. */
export async function post(sink: string, { headers, body }: Message, signal?: AbortSignal): Promise<Receipt> {
  const response = await request(sink, {
    method: 'POST',
    headers,
    body,
    signal,
    headersTimeout: 0,
    bodyTimeout: 10_000,
  });
  const text = (await bytesOf(response.body, 2000)).toString().slice(0, 2000).trim();
  return {
    status: response.statusCode,
    outcome: response.headers[OUTCOME_HEADER.toLowerCase()]?.toString(),
    message: text || undefined,
  };
}
