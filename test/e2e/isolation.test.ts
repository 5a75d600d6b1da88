import assert from 'node:assert/strict';
import { chmodSync, mkdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { request } from 'undici';
import { parse } from 'yaml';
import { eventFor, sendEvent, sharedCluster, tell, USERS } from '../harness/index.js';

const cluster = await sharedCluster();

/** Prints what it finds of another run and of the operator, then leaves files and a process of its own. */
const LOOK_AND_LEAVE = `
  #!/bin/sh
  for place in $PLACES "$HOME"; do
    test -e "$place/%NAMESPACE%-left" && echo file
    touch "$place/%NAMESPACE%-left" || exit 1
  done
  grep -qs '%NAMESPACE%-[d]aemon' /proc/[0-9]*/cmdline && echo process
  grep -qs token "$1" && echo credential
  setsid sh -c 'sleep 300 & wait' "%NAMESPACE%-$(echo d)aemon" </dev/null >/dev/null 2>&1 &
  until grep -qs '%NAMESPACE%-[d]aemon' /proc/[0-9]*/cmdline; do sleep 0.05; done
`;

/** What a second run finds while the first is still going, or after it where they cannot overlap. */
async function secondRunFinds(t: TestContext, isolation: string, uid?: number): Promise<string[]> {
  const operator = await cluster.operator(t, {
    files: { 'look.sh': LOOK_AND_LEAVE },
    tasks: `
      - command: {argv: ["{{ playbook_dir }}/look.sh", "{{ credential }}"]}
        register: look
      ${tell('found', "{'found': look.stdout_lines}")}
    `,
  });
  // The real /tmp is other tests' too, so only `namespaces` may leave things there.
  const scratch = join(operator.dir, '../scratch');
  mkdirSync(scratch);
  chmodSync(scratch, 0o1777);
  const home = join(scratch, 'home');
  mkdirSync(home);
  chmodSync(home, 0o777);
  const env =
    isolation === 'namespaces'
      ? { PLACES: '/tmp /var/tmp /dev/shm' }
      : { PLACES: scratch, HOME: home, SOLOIST_DISPOSABLE_DIRS: scratch };
  const soloist = await operator.start(['run', `--isolation=${isolation}`, '--max-concurrent-reconciles=2'], {
    uid,
    env,
  });

  const { witness } = operator;
  witness.hold('found');
  await operator.create('first', { credential: soloist.env.KUBECONFIG });
  const first = await witness.call('found');
  await operator.create('second', { credential: soloist.env.KUBECONFIG });
  if (isolation === 'exclusive') first.release();
  const second = await witness.call('found', 2);
  witness.release('found');
  assert.deepEqual(
    (await soloist.runs(2)).map(({ outcome }) => outcome),
    ['succeeded', 'succeeded'],
  );
  return [...new Set<string>(second.body.found)];
}

/** The status of a read through a proxy's port with some run's credential. */
async function readThrough(proxy: URL, credentialOf: URL): Promise<number | string> {
  try {
    const { statusCode, body } = await request(
      `${proxy.origin}${credentialOf.pathname}/api/v1/namespaces/default`,
      { reset: true },
    );
    await body.dump();
    return statusCode;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code!;
  }
}

for (const isolation of ['namespaces', 'exclusive']) {
  for (const { name, uid } of USERS) {
    test(`a run finds no file or process of another, nor the operator's credential: ${isolation}, ${name}`, async (t) => {
      assert.deepEqual(await secondRunFinds(t, isolation, uid), []);
    });

    test(`a run's credential serves only its own proxy, while it runs: ${isolation}, ${name}`, async (t) => {
      const operator = await cluster.operator(t, {
        tasks: tell('holds', "{'kubeconfig': lookup('file', lookup('env', 'KUBECONFIG')) | b64encode}"),
      });
      const { witness } = operator;
      witness.hold('holds');
      const serve = () => operator.start(['serve', `--isolation=${isolation}`, '--concurrency=2'], { uid });
      // Under `exclusive`, runs overlap only in different instances.
      const one = await serve();
      const other = isolation === 'exclusive' ? await serve() : one;
      const begin = async (url: string, nth: number) => {
        await operator.create(`run-${nth}`);
        const answer = sendEvent(url, eventFor(operator, `run-${nth}`));
        const call = await witness.call('holds', nth);
        const kubeconfig = atob(call.body.kubeconfig);
        const own = parse(await readFile(one.env.KUBECONFIG!, 'utf8')).users[0].user.token;
        assert.ok(!kubeconfig.includes(own));
        const finish = async () => {
          call.release();
          assert.equal((await answer).outcome, 'succeeded');
        };
        return { proxy: new URL(parse(kubeconfig).clusters[0].cluster.server), finish };
      };

      const a = await begin(one.url, 1);
      const b = await begin(other.url, 2);
      assert.equal(await readThrough(a.proxy, a.proxy), 200);
      assert.equal(await readThrough(b.proxy, a.proxy), 401);
      assert.equal(await readThrough(a.proxy, b.proxy), 401);
      await a.finish();
      assert.ok([401, 'ECONNREFUSED'].includes(await readThrough(a.proxy, a.proxy)));
      assert.equal(await readThrough(b.proxy, a.proxy), 401);
      assert.equal(await readThrough(b.proxy, b.proxy), 200);
      await b.finish();
    });
  }
}

test('without isolation the same look finds all three, so the tests above can fail', async (t) => {
  assert.deepEqual(await secondRunFinds(t, 'none'), ['file', 'process', 'credential']);
});
