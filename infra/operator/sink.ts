import { existsSync } from 'node:fs';
import { Binding, TOKEN_FILE } from '../../functions/source/binding.js';
import type { Sink } from '../../functions/source/delivery.js';
import { UserError } from '../../shared/errors.js';

/**
 * Sends to the given address, or else to K_SINK. A SinkBinding's token is meant for K_SINK, so it is sent to no other
 * address.
 */
export function sinkAt(given: string | undefined, tokenFile?: string): Sink {
  const { env } = process;
  const url = given ?? env.K_SINK;
  if (!url) throw new UserError('There is nowhere to send events. Pass --sink URL, or set K_SINK.');
  if (!isUrl(url)) throw new UserError('The sink is not a URL. Write it like http://127.0.0.1:8080.');
  if (tokenFile !== undefined && !existsSync(tokenFile))
    throw new UserError(`There is no file ${tokenFile}. Check --sink-token-file.`);
  const mounted = url === env.K_SINK && existsSync(TOKEN_FILE) ? TOKEN_FILE : undefined;
  return { url, binding: new Binding({ env, tokenFile: tokenFile ?? mounted }) };
}

export function isUrl(text: string): boolean {
  return /^https?:\/\//.test(text) && URL.canParse(text);
}
