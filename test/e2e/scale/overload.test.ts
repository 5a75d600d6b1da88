import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventFor, post, sendEvent, sharedCluster } from '../../harness/index.js';
import { memoryOf } from '../../harness/processes.js';

const MIB = 1024 * 1024;
const cluster = await sharedCluster();

const PRINTER = `
  import os
  from ansible.plugins.callback import CallbackBase

  class CallbackModule(CallbackBase):
      CALLBACK_VERSION = 2.0
      CALLBACK_TYPE = "aggregate"
      CALLBACK_NAME = "printer"

      def v2_runner_on_ok(self, result):
          for _ in range(int(result._result.get("msg", 0))):
              os.write(1, b"x" * ${MIB})
`;

test('large bodies, slow connections and a playbook that prints 1 GB leave an instance serving, in bounded memory', async (t) => {
  const operator = await cluster.operator(t, {
    tasks: '- debug: {msg: "{{ mebibytes }}"}\n',
    files: { 'callback_plugins/printer.py': PRINTER },
  });
  const logs = join(operator.dir, '..', 'logs');
  const soloist = await operator.start(['serve', '--run-logs-dir', logs]);
  await Promise.all([
    operator.create('quiet', { mebibytes: 0 }),
    operator.create('loud', { mebibytes: 1024 }),
  ]);
  const outcomeOf = async (name: string) => (await sendEvent(soloist.url, eventFor(operator, name))).outcome;
  assert.equal(await outcomeOf('quiet'), 'succeeded');
  const before = memoryOf(soloist.pid, 'VmHWM');

  assert.equal(
    (await post(soloist.url, { 'content-type': 'application/json' }, ' '.repeat(64 * MIB))).status,
    413,
  );
  const almost = Buffer.alloc(3 * MIB, ' ');
  const slow = Array.from({ length: 200 }, () =>
    connect(Number(new URL(soloist.url).port), '127.0.0.1').on('error', () => undefined),
  );
  t.after(() => slow.forEach((socket) => socket.destroy()));
  // Half never finish their headers, and half never finish a body of 4 MiB: 300 MiB, if it were all kept.
  await Promise.all(
    slow.map((socket, index) => {
      socket.write('POST / HTTP/1.1\r\nHost: function\r\n');
      if (index % 2 === 0) return undefined;
      socket.write(`Content-Length: ${4 * MIB}\r\n\r\n`);
      return new Promise((sent) => socket.write(almost, sent));
    }),
  );
  assert.equal(await outcomeOf('quiet'), 'succeeded');
  assert.equal(await outcomeOf('loud'), 'succeeded');
  assert.equal(await outcomeOf('quiet'), 'succeeded');

  const growth = memoryOf(soloist.pid, 'VmHWM') - before;
  assert.ok(growth < 200, `grew by ${growth} MiB`);
  const sizes = readdirSync(logs, { recursive: true }).map(
    (file) => statSync(join(logs, file as string)).size,
  );
  assert.ok(
    Math.max(...sizes) > MIB / 4 && Math.max(...sizes) < 64 * MIB,
    'the output arrived, and its log is capped',
  );
});
