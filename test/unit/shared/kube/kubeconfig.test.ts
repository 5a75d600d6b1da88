import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { proxyFor } from '../../../../shared/kube/http-proxy.js';
import { loadAccess } from '../../../../shared/kube/kubeconfig.js';
import { scratch } from '../../scratch.js';

const CONFIG = `current-context: c
contexts: [{name: c, context: {cluster: c, user: u, namespace: north}}]
clusters: [{name: c, cluster: {server: "https://cluster.invalid"}}]
users:
- name: u
  user:
    token: sesame
`;

test('a kubeconfig is read however it was saved, and an error never quotes it', (t) => {
  const load = (config: string | Buffer) =>
    loadAccess({ kubeconfig: join(scratch(t, { config }), 'config'), env: {} });
  for (const config of [
    Buffer.from(`\ufeff${CONFIG}`, 'utf16le'),
    `${CONFIG}    token: "sesame"# again\n`,
    `${CONFIG}-\n`,
    CONFIG.replaceAll('\n', '\r'),
  ])
    assert.equal(load(config).user.token, 'sesame');
  assert.throws(() => load(CONFIG.replace('    token', '\ttoken')), /line 7 \(indent with spaces/);
  assert.throws(() => load(CONFIG.replace('sesame', '*sesame')), /^(?!.*sesame).*invalid YAML at line 7/);
  assert.throws(
    () => load(CONFIG.replace('north', '007')),
    /contexts\[0\]\.context\.namespace has the wrong shape/,
  );
});

test('NO_PROXY is read as Go reads it', () => {
  for (const [server, exceptions, direct] of [
    ['10.96.0.1', '', false],
    ['10.96.0.1', 'example.com, 10.96.0.0/12', true],
    ['10.96.0.1', '10.0.0.0/16,10.96.0.1/99,::/0', false],
    ['10.96.0.1:6443', '10.96.0.1:6443', true],
    ['10.96.0.1', '10.96.0.1:6443', false],
    ['[fd00::1]', 'fd00::/8', true],
    ['[fd00::1]', '[fd00::1]:443', true],
    ['api.example.com', 'Example.com', true],
    ['api.example.com', '*.example.com', true],
    ['example.com', '.example.com', false],
    ['badexample.com', 'example.com', false],
    ['example.com', '*', true],
    ['localhost', '', true],
    ['127.0.0.2', '', true],
  ] as const) {
    const proxy = proxyFor(new URL(`https://${server}`), {
      https_proxy: 'proxy.invalid:3128',
      NO_PROXY: exceptions,
    });
    assert.equal(proxy, direct ? undefined : 'http://proxy.invalid:3128', `${server} ${exceptions}`);
  }
});
