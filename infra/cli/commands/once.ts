import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { OperatorFlags } from '../../operator/options.js';
import { decodeEvent, MAX_EVENT_BYTES, type Message } from '../../../shared/contract/event.js';
import { messageOf, UserError } from '../../../shared/errors.js';
import type { Launch } from '../../../functions/reconcile/ansible/process/launch.js';
import { readSetting } from '../../operator/assemble.js';
import { withFunction } from '../../operator/function.js';
import { stopSignal } from '../../operator/signals.js';

/** Exits 0 even if the playbook failed. The source retries the run, so Kubernetes must not retry the Job as well. */
export async function once(flags: OperatorFlags, launched?: Launch): Promise<number> {
  const message = readEvent(process.env.K_EVENT_PATH);
  // The event is checked first, so that a malformed one does not wait for the start of Ansible.
  decodeEvent(message);
  const setting = { ...(await readSetting(flags, 'function')), launched };
  const stop = stopSignal(setting.log);
  return withFunction(
    setting,
    () => 1,
    async ({ reconciler }) => {
      void stop.then(() => reconciler.drain(flags.gracefulShutdownTimeout));
      const answer = await reconciler.handle(message);
      if ('message' in answer) throw new UserError(answer.message, answer.status === 400 ? 2 : 1);
      if (answer.status === 204) process.stdout.write(`${answer.outcome}\n`);
      return 0;
    },
  );
}

function readEvent(folder: string | undefined): Message {
  if (!folder)
    throw new UserError(
      'K_EVENT_PATH is not set. Set it to a folder that holds a CloudEvent, as JSON, in the file "event".',
    );
  const file = join(folder, 'event');
  try {
    if (statSync(file).size > MAX_EVENT_BYTES) throw new Error('it is over 4 MiB');
    return {
      headers: { 'content-type': 'application/cloudevents+json' },
      body: readFileSync(file, 'utf8').replace(/^\uFEFF/, ''),
    };
  } catch (error) {
    throw new UserError(`Cannot read the event in ${file}: ${messageOf(error)}. Check K_EVENT_PATH.`);
  }
}
