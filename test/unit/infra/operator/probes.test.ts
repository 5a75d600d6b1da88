import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, request } from 'undici';
import { parseAddress } from '../../../../infra/operator/listen.js';
import { serveMetrics, serveProbes, serveUserMetrics } from '../../../../infra/operator/probes.js';
import { Metrics } from '../../../../shared/metrics/metrics.js';

test('addresses', () => {
  assert.deepEqual(
    [':6789', '127.0.0.1:0', '[::1]:80', '0', ''].map((address) => parseAddress(address, '--x')),
    [
      { host: undefined, port: 6789 },
      { host: '127.0.0.1', port: 0 },
      { host: '::1', port: 80 },
      undefined,
      undefined,
    ],
  );
  for (const address of ['8080', ':70000', '::1:80', 'http://a:1'])
    assert.throws(() => parseAddress(address, '--x'), /--x must/);
});

test('probes', async (t) => {
  let ready = false;
  const probes = await serveProbes('127.0.0.1:0', () => ready);
  t.after(probes.close);
  const status = async (path: string) => (await fetch(`http://127.0.0.1:${probes.port}${path}`)).status;
  assert.deepEqual([await status('/healthz'), await status('/readyz'), await status('/')], [200, 503, 404]);
  ready = true;
  assert.equal(await status('/readyz?verbose'), 200);
  await assert.rejects(
    serveProbes(`127.0.0.1:${probes.port}`, () => true),
    /in use.*--health-probe-bind-address/,
  );
  assert.equal((await serveProbes('0', () => true)).port, undefined);
});

test('secure metrics are served only to an authorised token', async (t) => {
  const authorize = async (token: string) => {
    if (token === 'away') throw new Error('no API server');
    return token as 'ok';
  };
  const server = await serveMetrics({
    address: '127.0.0.1:0',
    metrics: new Metrics('1'),
    secure: true,
    authorize,
  });
  t.after(server.close);
  const dispatcher = new Agent({ connect: { rejectUnauthorized: false } });
  for (const [token, status] of Object.entries({
    '': 401,
    unauthenticated: 401,
    forbidden: 403,
    away: 500,
    ok: 200,
  })) {
    const headers = { authorization: `Bearer ${token}` };
    const response = await request(`https://127.0.0.1:${server.port}/metrics`, { dispatcher, headers });
    assert.deepEqual(
      [response.statusCode, (await response.body.text()).includes('build_info')],
      [status, status === 200],
    );
  }
});

test("the port for playbooks' metrics goes to the first process", async (t) => {
  const lines: string[] = [];
  const log = { info: (line: string) => lines.push(line) };
  const metrics = new Metrics('1');
  const first = await serveUserMetrics(metrics, log, 0);
  t.after(first.close);
  assert.deepEqual([(await serveUserMetrics(metrics, log, first.port)).port, lines.length], [undefined, 1]);
  const post = async (body: string) =>
    (await fetch(`http://127.0.0.1:${first.port}/metrics`, { method: 'POST', body })).status;
  assert.deepEqual(
    [
      await post('{"name":"g","gauge":{"set":2}}'),
      await post('{'),
      await post('{}'),
      await post(' '.repeat(70_000)),
    ],
    [200, 400, 400, 413],
  );
  assert.match(await metrics.render(), /^g 2$/m);
});
