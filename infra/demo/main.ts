/** `npm run demo`. Further arguments go to `soloist run`: `npm run demo -- --isolation none` shows the fault. */
import { UserError } from '../../shared/errors.js';
import { burstDemo } from './burst.js';
import { rolloutDemo } from './rollout.js';

const args = process.argv.slice(2);
try {
  process.exitCode = await (args[0] === 'rollout' ? rolloutDemo(args.slice(1)) : burstDemo(args));
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}
