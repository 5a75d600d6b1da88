import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { Binding } from '../../../../functions/source/binding.js';
import { post } from '../../../../functions/source/delivery.js';
import { encodeEvent } from '../../../../shared/contract/event.js';
import { UserError } from '../../../../shared/errors.js';
import { writeFiles } from '../../../harness/folder.js';
import { loopbackIdentity, startSink } from '../../../harness/sink.js';

const EVENT = encodeEvent('/test', { apiVersion: 'v1', kind: 'Widget', name: 'a' });

function folder(t: TestContext): string {
  const dir = mkdtempSync(join(tmpdir(), 'binding-'));
  t.after(() => rmSync(dir, { recursive: true }));
  return dir;
}

test('overrides arrive as Knative would send them', async (t) => {
  const sink = await startSink(t);
  const extensions = { Team: 'café 100%', note: 'a\r\nb: c', empty: '' };
  const binding = new Binding({ env: { K_CE_OVERRIDES: JSON.stringify({ extensions }) } });
  await post({ url: sink.url, binding }, EVENT);
  const { headers } = sink.requests[0]!;
  assert.deepEqual(
    Object.keys(extensions).map((name) =>
      Buffer.from(headers[`ce-${name.toLowerCase()}`] as string, 'latin1').toString(),
    ),
    ['café 100%', 'a%0D%0Ab: c', ''],
  );
  assert.equal(headers.authorization, undefined);
});

test('what a SinkBinding sets when it has nothing to say changes nothing', () => {
  for (const K_CE_OVERRIDES of ['', '{}', '{"extensions":null}']) {
    const binding = new Binding({ env: { K_CE_OVERRIDES, K_CA_CERTS: '' }, trustBundles: '/nonexistent' });
    assert.deepEqual([binding.extensions, binding.dispatcher()], [{}, undefined]);
  }
});

test('a wrong variable is refused with its remedy', () => {
  for (const [env, message] of [
    [{ K_CE_OVERRIDES: '{' }, /not valid\. Write it like/],
    [{ K_CE_OVERRIDES: '{"extensions":{"a":1}}' }, /not valid/],
    [{ K_CE_OVERRIDES: '{"extensions":{"a-b":"c"}}' }, /cannot set "a-b"/],
    [{ K_CE_OVERRIDES: '{"extensions":{"ID":"1"}}' }, /cannot set "ID"/],
    [{ K_CE_OVERRIDES: '{"extensions":{"soloistkind":"x"}}' }, /cannot set "soloistkind"/],
    [{ K_CA_CERTS: '/etc/ca.crt' }, /holds no certificate.*PEM/],
  ] as const) {
    assert.throws(
      () => new Binding({ env }),
      (error) => error instanceof UserError && message.test(error.message),
    );
  }
});

test('no event is sent without the token that it should have', async (t) => {
  const sink = await startSink(t);
  const binding = new Binding({ env: {}, tokenFile: join(folder(t), 'token') });
  await assert.rejects(post({ url: sink.url, binding }, EVENT), /holds no token/);
  assert.deepEqual(sink.requests, []);
});

test('trust follows the mounted bundles as the kubelet replaces them', async (t) => {
  const [old, next] = [await loopbackIdentity('old'), await loopbackIdentity('next')];
  const sinks = [await startSink(t, undefined, old), await startSink(t, undefined, next)];
  const trustBundles = folder(t);
  const binding = new Binding({ env: {}, trustBundles });
  const trusted = () =>
    Promise.all(sinks.map(({ url }) => post({ url, binding }, EVENT).then(Boolean, () => false)));
  assert.deepEqual(await trusted(), [false, false]);

  writeFiles(trustBundles, { '..1/ca.crt': old.cert, '..2/ca.crt': next.cert });
  symlinkSync('..1', join(trustBundles, '..data'));
  symlinkSync('..data/ca.crt', join(trustBundles, 'ca.crt'));
  assert.deepEqual(await trusted(), [true, false]);
  rmSync(join(trustBundles, '..data'));
  symlinkSync('..2', join(trustBundles, '..data'));
  assert.deepEqual(await trusted(), [false, true]);
});
