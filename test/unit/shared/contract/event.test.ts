import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { decodeEvent, encodeEvent } from '../../../../shared/contract/event.js';
import { UserError } from '../../../../shared/errors.js';
import { SEED } from '../../values.js';

const DATA = { apiVersion: 'example.com/v1', kind: 'Widget', namespace: 'north', name: 'w' };
const structured = (event: unknown) => ({
  headers: { 'content-type': 'application/cloudevents+json; charset=utf-8' },
  body: JSON.stringify(event),
});
const envelope = (rest: object) =>
  structured({
    specversion: '1.0',
    id: '1',
    source: 's',
    type: 'dev.soloist.reconcile.v1',
    data: DATA,
    ...rest,
  });

test('any source and id survive the headers', () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 });
  fc.assert(
    fc.property(text, text, (source, id) => {
      const message = encodeEvent(source, DATA, id);
      assert.match(Object.values(message.headers).join(''), /^[!-~]+$/);
      const event = decodeEvent(message);
      assert.deepEqual([event.source, event.id, event.data.name], [source, id, 'w']);
    }),
    SEED,
  );
});

test('data may come as base64', () => {
  assert.equal(
    decodeEvent(envelope({ data: undefined, data_base64: btoa(JSON.stringify(DATA)) })).data.name,
    'w',
  );
});

for (const [rest, message] of [
  [{ id: '' }, /Not a CloudEvent.*id/],
  [{ specversion: '0.3' }, /specversion/],
  [{ type: 'other' }, /Wrong event type "other"/],
  [{ data: { ...DATA, ifDue: 'yes' } }, /Wrong data. ifDue/],
  [{ data: { ...DATA, name: '../secrets' } }, /data.name/],
  [{ data: { ...DATA, name: 'w\n' } }, /data.name/],
  [{ data: { ...DATA, name: 'a'.repeat(254) } }, /data.name/],
  [{ data: { ...DATA, namespace: 'a.b' } }, /data.namespace/],
] as const) {
  test(`refused: ${JSON.stringify(rest).slice(-60)}`, () =>
    assert.throws(() => decodeEvent(envelope(rest)), message));
}

test('any other JSON is refused in words', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      assert.throws(() => decodeEvent(structured(value)), UserError);
      assert.throws(() => decodeEvent(envelope({ data: value })), UserError);
    }),
    SEED,
  );
});
