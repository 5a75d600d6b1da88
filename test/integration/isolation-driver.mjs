// An engine in a process of its own, so that it can be another user's, or be killed. Speaks over Node's IPC channel.
import process from 'node:process';
import { systemClock } from '../../shared/clock.js';
import { startEngine } from '../../functions/reconcile/ansible/engine.js';

const options = JSON.parse(process.argv[3]);
const logged = [];
const note = (...args) => logged.push(args.at(-1));
const log = { info: note, warn: note };

try {
  const engine = await startEngine({
    ...options,
    cwd: process.cwd(),
    env: process.env,
    log,
    clock: systemClock,
  });
  process.on('message', async (invocation) => {
    const events = [];
    const listeners = {
      onTask: (event) => events.push(event),
      onOutput: () => undefined,
      onWarning: () => undefined,
      mask: (text) => text,
    };
    const result = await engine.run({ ...invocation, ...listeners }, new globalThis.AbortController().signal);
    process.send({ id: invocation.id, ...result, events });
  });
  process.on('disconnect', () => engine.close());
  process.send({ isolation: engine.isolation, workDir: engine.workDir, logged });
} catch (error) {
  process.send({ error: error.message }, () => process.disconnect());
}
