import assert from 'node:assert/strict';
import { test } from 'node:test';
import { request } from 'undici';
import { jsonReply, refusal, replyOf, responseOf } from '../../functions/reconcile/proxy/reply.js';
import type { Send } from '../../shared/kube/transport.js';
import { createAccount, manifest, sharedCluster } from '../harness/index.js';
import { proxied } from '../harness/proxied.js';

const cluster = await sharedCluster();
const APPLY = { 'content-type': 'application/apply-patch+yaml' };

test('a run writes to its own resource, and never to a later one of the same name', async (t) => {
  const operator = await cluster.operator(t);
  const path = await operator.api.path(operator, 'a');
  const whole = manifest(operator, 'a', { spec: { by: 'run' }, status: { by: 'run' } });
  const current = async () => ({ ...whole, metadata: (await operator.get('a')).metadata });
  const writes: [string, string, () => unknown, Record<string, string>?][] = [
    ['PATCH', '', () => ({ spec: { by: 'run' } })],
    ['PATCH', '', () => [{ op: 'add', path: '/spec/by', value: 'run' }]],
    ['PATCH', '?fieldManager=t&force=true', () => whole, APPLY],
    ['PUT', '', current],
    ['PATCH', '/status', () => ({ status: { by: 'run' } })],
    ['PATCH', '/status', () => [{ op: 'add', path: '/status', value: { by: 'run' } }]],
    ['PATCH', '/status?fieldManager=t&force=true', () => whole, APPLY],
    ['PUT', '/status', current],
    ['DELETE', '', () => undefined],
    ['DELETE', '', () => ({ propagationPolicy: 'Background' })],
  ];
  const replace = () =>
    operator
      .delete('a')
      .catch(() => undefined)
      .then(() => operator.create('a'));

  for (const [row, [method, suffix, bodyOf, headers]] of writes.entries()) {
    await t.test(`${row + 1}: ${method} ${suffix}`, async (t) => {
      const own = await proxied(t, operator, await replace());
      assert.equal((await own.call(method, path + suffix, await bodyOf(), headers)).status, 200);
      let later = await replace();
      const { status, text } = await own.call(method, path + suffix, await bodyOf(), headers);
      assert.deepEqual([status, /deleted during its run/.test(text)], [404, true]);
      assert.deepEqual(await operator.get('a'), later);

      // The same, when the resource is replaced between the proxy's check and the write.
      const wrap =
        (send: Send): Send =>
        async (sent) => {
          if (sent.method !== 'GET') later = await replace();
          return send(sent);
        };
      const raced = await proxied(t, operator, later, { wrap });
      assert.ok(
        [404, 409].includes((await raced.call(method, path + suffix, await bodyOf(), headers)).status),
      );
      assert.deepEqual(await operator.get('a'), later);
    });
  }

  await t.test('a deleted resource is not made again', async (t) => {
    const { call } = await proxied(t, operator, await replace());
    assert.equal((await call('POST', await operator.api.path(operator), whole)).status, 409);
    await operator.delete('a');
    assert.equal((await call('POST', await operator.api.path(operator), whole)).status, 404);
    assert.equal((await call('PATCH', `${path}?fieldManager=t`, whole, APPLY)).status, 404);
    assert.equal(await operator.api.find(operator, 'a'), null);
  });

  await t.test("a delete keeps its query's options", async (t) => {
    const { call } = await proxied(t, operator, await replace());
    assert.equal((await call('DELETE', `${path}?dryRun=All`)).status, 200);
    const { text } = await call('DELETE', `${path}?propagationPolicy=Orphan`);
    assert.deepEqual(JSON.parse(text).metadata.finalizers, ['orphan']);
  });

  await t.test('a confined run that may not read its resource can patch the status', async (t) => {
    const rules = [{ apiGroups: [operator.group], resources: ['widgets/status'], verbs: ['patch'] }];
    await createAccount(operator.api, 'blind', { rules });
    const actAs = `system:serviceaccount:${operator.namespace}:blind`;
    const { call } = await proxied(t, operator, await operator.create('b'), { actAs });
    const other = await operator.api.path(operator, 'b');
    assert.equal((await call('PATCH', `${other}/status`, { status: { by: 'run' } })).status, 200);
    assert.equal((await call('DELETE', other)).status, 403);
  });
});

test('a delete in protobuf is bound to the UID too', async (t) => {
  const operator = await cluster.operator(t);
  const create = () => operator.api.create(manifest('ConfigMap', 'a'));
  const options = Buffer.from('k8s\0\x0a\x13\x0a\x02v1\x12\x0dDeleteOptions\x12\x02\x08\x00', 'latin1');
  const remove = async (run: Awaited<ReturnType<typeof proxied>>) =>
    (
      await run.call('DELETE', await operator.api.path('ConfigMap', 'a'), options, {
        'content-type': 'application/vnd.kubernetes.protobuf',
      })
    ).status;
  assert.equal(await remove(await proxied(t, operator, await create())), 200);
  const wrap =
    (send: Send): Send =>
    async (sent) => {
      if (sent.method === 'DELETE') await operator.api.delete('ConfigMap', 'a').then(create);
      return send(sent);
    };
  assert.equal(await remove(await proxied(t, operator, await create(), { wrap })), 409);
});

test('a write to a rarer subresource is bound too', async (t) => {
  const operator = await cluster.operator(t);
  const live = await operator.api.get('Namespace', operator.namespace);
  const path = await operator.api.path('Namespace', `${operator.namespace}/finalize`);
  for (const [uid, status] of [
    [live.metadata.uid, 200],
    ['an-earlier-one', 404],
  ] as const) {
    const { call } = await proxied(t, operator, { ...live, metadata: { ...live.metadata, uid } });
    assert.equal((await call('PUT', path, live)).status, status);
  }
});

test("every kind of write brings a child's reference to the watched version", async (t) => {
  const operator = await cluster.operator(t);
  const resource = await operator.create('a');
  const { call } = await proxied(t, operator, resource);
  const ours = {
    apiVersion: operator.apiVersion,
    kind: 'Widget',
    name: 'a',
    uid: resource.metadata.uid,
    controller: true,
  };
  const ownerReferences = [{ ...ours, apiVersion: `${operator.group}/v1alpha1` }];
  for (const [name, method, query, metadata, headers] of [
    ['patched', 'PATCH', '', {}, {}],
    ['replaced', 'PUT', '', {}, {}],
    ['applied', 'PATCH', '?fieldManager=t', {}, APPLY],
    ['applied-with-owner', 'PATCH', '?fieldManager=t', { ownerReferences }, APPLY],
  ] as const) {
    await operator.api.create(manifest('ConfigMap', name, { metadata: { ownerReferences } }));
    for (const round of ['1', '2']) {
      const body = manifest('ConfigMap', name, { metadata, data: { round } });
      const { status, text } = await call(
        method,
        (await operator.api.path('ConfigMap', name)) + query,
        body,
        headers,
      );
      assert.equal(status, 200, text);
      assert.deepEqual((await operator.api.get('ConfigMap', name)).metadata.ownerReferences, [ours], name);
    }
  }
});

test('a create succeeds whose answer is an object of another kind, as with a ProjectRequest', async (t) => {
  const operator = await cluster.operator(t);
  const type = { apiVersion: 'project.openshift.io/v1', kind: 'ProjectRequest' };
  // OpenShift makes a namespace from a template, answers with it as a Project, and has no other verb for the request.
  const wrap =
    (send: Send): Send =>
    async (sent) => {
      if (sent.method !== 'POST') return responseOf(refusal(403, 'forbidden'));
      const body = Buffer.from(JSON.stringify(manifest('Namespace', `${operator.namespace}-project`)));
      const made = await replyOf(await send({ ...sent, path: '/api/v1/namespaces', body }));
      return responseOf(jsonReply(201, { ...JSON.parse(made.bytes.toString()), ...type, kind: 'Project' }));
    };
  const { call, writes } = await proxied(t, operator, await operator.create('a'), { wrap });
  const { status, text } = await call(
    'POST',
    `/apis/${type.apiVersion}/projectrequests`,
    manifest(type, 'p'),
  );
  assert.deepEqual([status, JSON.parse(text).kind, writes], [201, 'Project', []]);
});

test("without the credential, as older kubectl sends --raw, only the cluster's public paths answer", async (t) => {
  const operator = await cluster.operator(t);
  const { url, kubectl } = await proxied(t, operator, await operator.create('a'));
  assert.match(await kubectl(['get', '--raw', '/api/v1']), /APIResourceList/);
  for (const [method, path, status, text] of [
    ['GET', '/version', 200, /gitVersion/],
    ['GET', '/readyz?verbose', 200, /ok/],
    ['POST', '/version', 401, /credential/],
    ['GET', '/versions', 401, /credential/],
    ['GET', '/api/v1/secrets', 401, /kubectl 1\.34/],
  ] as const) {
    const answer = await request(new URL(path, url), { method });
    assert.equal(answer.statusCode, status, path);
    assert.match(await answer.body.text(), text);
  }
});
