// How `soloist dev` ends: by a signal, with its command, or because the operator cannot run.
import { note } from '../cli/output.js';
import type { Stage } from '../local/operator.js';
import { codeFor, startGuest } from './guest.js';
import type { Session } from './session.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Resolves at the first signal. `again` gets the later ones. */
function firstSignal(again: () => void): Promise<NodeJS.Signals> {
  let asked = false;
  return new Promise((resolve) => {
    for (const signal of SIGNALS) {
      process.on(signal, () => {
        if (asked) again();
        asked = true;
        resolve(signal);
      });
    }
  });
}

/** The first signal lets the runs finish, and a second does not wait for them. */
export async function untilSignal(session: Session): Promise<number> {
  const ended = await Promise.race([session.failed, firstSignal(() => void session.end('kill'))]);
  if (typeof ended === 'number') return ended;
  note('Stopping. Press Ctrl-C again not to wait for runs.');
  await session.end('stop');
  return 0;
}

/** Runs the command once the operator is ready, and gives its exit code. */
export async function untilCommandEnds(session: Session, command: string[], stage: Stage): Promise<number> {
  let hurry = (): void => void session.end('kill');
  const signalled = firstSignal(() => hurry());
  const early = await Promise.race([session.ready, session.failed, signalled.then(codeFor)]);
  if (early !== undefined) return early;

  const guest = startGuest(command, stage);
  hurry = () => guest.signal('SIGKILL');
  // A terminal sends its Ctrl-C to the command too.
  void signalled.then((signal) => (signal === 'SIGINT' && process.stdin.isTTY) || guest.signal(signal));
  const failed = await Promise.race([guest.exited.then(() => undefined), session.failed]);
  if (failed !== undefined) {
    note('soloist: The operator has ended, so the command is stopped.');
    guest.signal('SIGTERM');
  }
  const code = await guest.exited;
  hurry = () => void session.end('kill');
  return failed === undefined ? code : failed || 1;
}
