import { UserError } from '../../shared/errors.js';

export function sinkUrl(given: string | undefined): string {
  const sink = given ?? process.env.K_SINK;
  if (!sink) throw new UserError('There is nowhere to send events. Pass --sink URL, or set K_SINK.');
  if (!/^https?:\/\//.test(sink) || !URL.canParse(sink))
    throw new UserError('The sink is not a URL. Write it like http://127.0.0.1:8080.');
  return sink;
}
