import { request } from 'undici';
import { OUTCOME_HEADER, type Message } from '../../shared/contract/event.js';
import { bytesOf } from '../../shared/kube/transport.js';
import type { Binding } from './binding.js';

export interface Sink {
  url: string;
  binding?: Binding;
}

const MESSAGE_LENGTH = 2000;

/** What came back. A Broker's 202 says only that it has the event. */
export interface Receipt {
  status: number;
  outcome?: string;
  message?: string;
}

/** Rejects when the sink cannot be reached. Waits as long as the run takes, unless `signal` says otherwise. */
export async function post(
  { url, binding }: Sink,
  { headers, body }: Message,
  signal?: AbortSignal,
): Promise<Receipt> {
  const token = binding?.token();
  const response = await request(url, {
    dispatcher: binding?.dispatcher(),
    method: 'POST',
    headers: { ...headers, ...binding?.extensions, ...(token && { authorization: `Bearer ${token}` }) },
    body,
    signal,
    headersTimeout: 0,
    bodyTimeout: 10_000,
  });
  const said = (await bytesOf(response.body, MESSAGE_LENGTH + (token?.length ?? 0))).toString();
  // The message is logged, and a sink that refuses a token may repeat it.
  const text = (token ? said.replaceAll(token, '*'.repeat(token.length)) : said)
    .slice(0, MESSAGE_LENGTH)
    .trim();
  return {
    status: response.statusCode,
    outcome: response.headers[OUTCOME_HEADER.toLowerCase()]?.toString(),
    message: text || undefined,
  };
}
