import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { test } from 'node:test';
import {
  conditionOf,
  descendantsOf,
  EVENT_TYPE,
  eventFor,
  eventually,
  post,
  sendEvent,
  sharedCluster,
  tell,
  type Answer,
} from '../harness/index.js';

const cluster = await sharedCluster();

function assertConcluded({ status, outcome, body }: Answer, expected: string) {
  assert.deepEqual({ status, outcome, body }, { status: 204, outcome: expected, body: '' });
}

function assertBusy({ status, headers }: Answer) {
  assert.equal(status, 429);
  assert.match(String(headers['retry-after']), /^[1-9]\d*$/);
}

test('an event that concludes is answered 204, with its outcome', async (t) => {
  const operator = await cluster.operator(t, {
    tasks: '- {name: Insist, fail: {msg: not yet}, when: broken | default(false)}',
    watch: { selector: { matchLabels: { lane: 'blue' } } },
  });
  const soloist = await operator.start(['serve'], { env: { WATCH_NAMESPACE: operator.namespace } });
  const send = (name: string, rest = {}, options = {}) =>
    sendEvent(soloist.url, eventFor(operator, name, rest), options);
  const blue = { labels: { lane: 'blue' } };
  const resource = await operator.create('a', {}, blue);

  await t.test('succeeded, in binary and in structured mode', async () => {
    assertConcluded(await send('a', { ifDue: true }, { id: 'first' }), 'succeeded');
    assert.equal(conditionOf(await operator.get('a'), 'Successful')?.status, 'True');
    assertConcluded(await send('a', {}, { mode: 'structured' }), 'succeeded');
  });

  await t.test("unchanged, for ifDue and for ApiServerSource's events", async () => {
    assertConcluded(await send('a', { ifDue: true }), 'unchanged');
    assertConcluded(await send('a', {}, { type: 'dev.knative.apiserver.ref.update' }), 'unchanged');
    assertConcluded(
      await sendEvent(soloist.url, resource, { type: 'dev.knative.apiserver.resource.add' }),
      'unchanged',
    );
  });

  await t.test('duplicate, for the same source and id only', async () => {
    assertConcluded(await send('a', {}, { id: 'first' }), 'duplicate');
    assertConcluded(await send('a', {}, { id: 'first', source: 'elsewhere' }), 'succeeded');
  });

  await t.test('failed', async () => {
    await operator.create('broken', { broken: true }, blue);
    assertConcluded(await send('broken'), 'failed');
    assert.match(
      conditionOf(await operator.get('broken'), 'Failure')?.message,
      /Insist.*playbook\.yml.*not yet/,
    );
  });

  await t.test('gone', async () => assertConcluded(await send('nobody'), 'gone'));

  await t.test('skipped, outside the selector or the watched namespaces', async () => {
    await operator.create('green', {}, { labels: { lane: 'green' } });
    assertConcluded(await send('green'), 'skipped');
    const namespace = await operator.addNamespace('other');
    await operator.create('far', {}, { ...blue, namespace });
    assertConcluded(await send('far', { namespace }), 'skipped');
  });

  await t.test('only succeeded and failed were runs', async () => {
    assert.deepEqual(
      (await soloist.exactly(4)).map(({ name }) => name),
      ['a', 'a', 'a', 'broken'],
    );
  });

  await t.test('fire prints the outcome, and exits 1 for a failure', async () => {
    const fire = (name: string) =>
      operator.exec(['fire', `Widget/${name}`, '-n', operator.namespace, '--sink', soloist.url]);
    const [good, bad] = [await fire('a'), await fire('broken')];
    assert.deepEqual([good.code, bad.code], [0, 1], good.stderr + bad.stderr);
    assert.match(good.stdout, /succeeded/);
    assert.match(bad.stdout, /failed/);
  });
});

test('a refused event starts no process', async (t) => {
  const operator = await cluster.operator(t);
  const soloist = await operator.start(['serve']);
  await operator.create('a');
  const { url } = soloist;
  const processes = descendantsOf(soloist.pid);
  assert.notDeepEqual(processes, []);
  const headers = {
    'content-type': 'application/json',
    'ce-specversion': '1.0',
    'ce-id': '1',
    'ce-source': 'test',
    'ce-type': EVENT_TYPE,
  };
  const event = eventFor(operator, 'a');

  const malformed: [string, () => Promise<Answer>, RegExp][] = [
    [
      'no CloudEvent',
      () => post(url, { 'content-type': 'application/json' }, JSON.stringify(event)),
      /CloudEvent/,
    ],
    ['another type', () => sendEvent(url, event, { type: 'com.example.other' }), /type/],
    ['a body that is not JSON', () => post(url, headers, '{"kind":'), /JSON/],
    ['an empty body', () => post(url, headers, ''), /data/],
    ['a broken envelope', () => post(url, { 'content-type': 'application/cloudevents+json' }, '{'), /JSON/],
    ['data that is a list', () => sendEvent(url, [event]), /data/],
    ['no name', () => sendEvent(url, { ...event, name: undefined }), /name/],
    ['no namespace', () => sendEvent(url, { ...event, namespace: undefined }), /namespace/],
    ['a kind that is not watched', () => sendEvent(url, { ...event, kind: 'Gadget' }), /not watched.*Widget/],
    ['a name with a slash', () => sendEvent(url, { ...event, name: 'a/status' }), /name/],
    ['too long a name', () => sendEvent(url, { ...event, name: 'a'.repeat(254) }), /name/],
    ['a namespace in capitals', () => sendEvent(url, { ...event, namespace: 'North' }), /namespace/],
  ];
  for (const [what, send, says] of malformed) {
    await t.test(`400 for ${what}`, async () => {
      const { status, body } = await send();
      assert.equal(status, 400, body);
      assert.match(body, says);
      assert.doesNotMatch(body, /\bat .*\.js:\d+/);
    });
  }

  const limit = 4 * 2 ** 20;
  const oversized = {
    'declared, before any of it is sent': { length: { 'content-length': limit + 1 }, sent: 0 },
    'chunked, before its end': { length: {}, sent: limit + 1 },
  };
  for (const [what, { length, sent }] of Object.entries(oversized)) {
    await t.test(`413 for a body over 4 MiB: ${what}`, async () => {
      const upload = request(url, { method: 'POST', headers: { ...headers, ...length }, agent: false });
      upload.flushHeaders();
      upload.write(Buffer.alloc(sent, ' '));
      const [response] = (await once(upload, 'response')) as [IncomingMessage];
      upload.on('error', () => undefined).destroy();
      assert.equal(response.statusCode, 413);
    });
  }

  await t.test('503 for another revision', async () => {
    assert.equal((await sendEvent(url, { ...event, revision: 'another' })).status, 503);
  });

  await t.test('nothing ran, and a good event of exactly 4 MiB still does', async () => {
    assert.deepEqual(descendantsOf(soloist.pid), processes);
    assert.deepEqual([soloist.started(), await operator.records()], [[], []]);
    assertConcluded(await post(url, headers, JSON.stringify(event).padEnd(limit)), 'succeeded');
  });
});

test('202 when the run outlasts the request, and 429 while it goes on', async (t) => {
  const operator = await cluster.operator(t, { tasks: tell('running') });
  const soloist = await operator.start([
    'serve',
    '--request-timeout=1s',
    '--concurrency=2',
    '--isolation=namespaces',
  ]);
  const send = (name: string, id?: string) => sendEvent(soloist.url, eventFor(operator, name), { id });
  for (const name of ['a', 'b', 'c']) await operator.create(name);
  operator.witness.hold('running');

  const { status, body } = await send('a', 'long');
  assert.deepEqual([status, body], [202, '']);
  // The instance has room, but this resource is being run.
  assertBusy(await send('a'));
  assert.equal((await send('b')).status, 202);
  // This resource is free, but the instance is full.
  assertBusy(await send('c'));

  operator.witness.release('running');
  assert.deepEqual(
    (await soloist.exactly(2)).map(({ outcome }) => outcome),
    ['succeeded', 'succeeded'],
  );
  await eventually(async () => assertConcluded(await send('a', 'long'), 'duplicate'));
});

test('429 from an exclusive instance with one run, and 503 while it drains', async (t) => {
  const operator = await cluster.operator(t, { tasks: tell('running') });
  const soloist = await operator.start([
    'serve',
    '--isolation=exclusive',
    '--concurrency=2',
    '--graceful-shutdown-timeout=2m',
  ]);
  const send = (name: string) => sendEvent(soloist.url, eventFor(operator, name));
  for (const name of ['a', 'b']) await operator.create(name);
  operator.witness.hold('running');
  const running = send('a');
  await operator.witness.call('running');
  assertBusy(await send('b'));

  soloist.signal('SIGTERM');
  await eventually(async () => (await send('b')).status === 503);
  operator.witness.release('running');
  assertConcluded(await running, 'succeeded');
  assert.equal(await soloist.exit(), 0);
  assert.equal(soloist.started().length, 1);
});
