import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import fc from 'fast-check';
import { Masker } from '../../../../../functions/reconcile/logs/masker.js';
import { searched } from '../../../../../functions/reconcile/proxy/secrets.js';
import { bytesOf } from '../../../../../shared/kube/transport.js';
import { SEED } from '../../../values.js';

async function maskerAfter(text: string, step: number): Promise<Masker> {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / step) }, (_, at) =>
    bytes.subarray(at * step, (at + 1) * step),
  );
  const masker = new Masker();
  const request = { method: 'GET', path: '/api/v1/secrets', headers: {} };
  assert.ok(
    bytes.equals(
      await bytesOf(searched(Readable.from(chunks), request, { passed: (body) => masker.learn(body) })),
    ),
  );
  return masker;
}

test('Secrets are found in an answer wherever its chunks end', async () => {
  const applied = JSON.stringify({ kind: 'Secret', stringData: { a: 'applied-é}' } });
  const items = [
    {
      metadata: { labels: { data: 'ordinary', token: 'ordinary' } },
      data: { a: btoa('first-one'), b: btoa('second-one') },
    },
    { metadata: { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': applied } } },
    { message: `Invalid value: ${JSON.stringify(JSON.stringify({ data: { a: btoa('quoted-one') } }))}` },
  ];
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 300 }), fc.nat(2), async (step, indent) => {
    const masker = await maskerAfter(JSON.stringify({ items }, undefined, indent), step);
    assert.equal(
      masker.text('first-one,second-one,applied-é},quoted-one,ordinary'),
      `${'[redacted],'.repeat(4)}ordinary`,
    );
  });
  await fc.assert(property, { ...SEED, numRuns: 50 });
});

test('a list of more than 16 MiB is searched to its end, and its first Secret is not forgotten', async () => {
  const token = (name: string) => `${name}-`.repeat(100);
  const filler = (at: number) =>
    btoa(Array.from({ length: 60_000 }, (_, step) => at * 1e5 + step + 1e8).join());
  const values = [
    btoa(token('first')),
    ...Array.from({ length: 22 }, (_, at) => filler(at)),
    btoa(token('last')),
  ];
  const masker = await maskerAfter(JSON.stringify({ items: values.map((a) => ({ data: { a } })) }), 65_536);
  assert.equal(masker.text(`${token('first')},${token('last')}`), '[redacted],[redacted]');
});
