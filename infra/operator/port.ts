import { UserError } from '../../shared/errors.js';

/** Knative names the port in PORT. */
export function portIn(env: NodeJS.ProcessEnv): number | undefined {
  if (!env.PORT) return undefined;
  if (!/^\d{1,5}$/.test(env.PORT) || Number(env.PORT) > 65_535)
    throw new UserError('PORT is not a port. Set it to a number up to 65535.');
  return Number(env.PORT);
}
