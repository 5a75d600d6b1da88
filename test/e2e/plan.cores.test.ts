import assert from 'node:assert/strict';
import { test } from 'node:test';
import { crd, eventually, EVERYTHING, manifest, sharedCluster, type Operator } from '../harness/index.js';
import { testOnOneCore } from '../harness/one-core.js';

const cluster = await sharedCluster();

async function plan(operator: Operator, ...args: string[]) {
  const { code, stdout, stderr } = await operator.exec(['plan', ...args, '-o', 'json']);
  assert.ok(stdout, stderr);
  const { changes, failure } = JSON.parse(stdout);
  return {
    code,
    stdout,
    stderr,
    failure,
    changes,
    summary: changes.map(({ action, kind, name }: any) => `${action} ${kind} ${name}`),
  };
}

async function realWritesSince(operator: Operator, since: string) {
  const writes = (await operator.audit()).filter(
    ({ verb, requestReceivedTimestamp: at }) => at > since && !['get', 'list', 'watch'].includes(verb),
  );
  assert.ok(writes.length > 0);
  return writes
    .filter(({ requestURI }) => !requestURI.includes('dryRun=All'))
    .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
}

testOnOneCore('plan shows what the memcached example would do, and writes nothing', async (t) => {
  const operator = await cluster.operator(t, { from: 'examples/memcached' });
  const file = (size: number) =>
    operator.write({ 'edit.yaml': manifest(operator, 'cache', { spec: { size } }) });
  file(1);
  let since = new Date().toISOString();
  const fresh = await plan(operator, '-f', 'edit.yaml');
  assert.deepEqual(
    [fresh.code, fresh.failure, fresh.changes.map(({ action, kind }: any) => `${action} ${kind}`).sort()],
    [1, undefined, ['create ConfigMap', 'create Deployment', 'create Secret']],
  );
  assert.match(fresh.stderr, /outside the cluster/);
  assert.deepEqual(
    [await realWritesSince(operator, since), await operator.records(), await operator.api.list('Deployment')],
    [[], [], []],
  );

  const soloist = await operator.start();
  await operator.create('cache', { size: 1 });
  await soloist.runs(1);
  await soloist.stop();
  since = new Date().toISOString();
  const same = await operator.exec(['plan', 'memcached/cache', '-n', operator.namespace]);
  assert.deepEqual([same.code, same.stdout], [0, 'No changes.\n']);
  file(3);
  const edited = await operator.exec(['plan', '-f', 'edit.yaml'], { env: { FORCE_COLOR: '1' } });
  assert.equal(edited.code, 1);
  assert.ok(edited.stdout.includes('\x1b[31m-  replicas: 1\x1b[39m\n\x1b[32m+  replicas: 3'), edited.stdout);
  assert.match(edited.stdout, /Plan: 0 to create, 1 to change, 0 to delete/);
  assert.deepEqual(await realWritesSince(operator, since), []);
});

test('--profile shows the slowest tasks with their lines, and why one is on the stock path', async (t) => {
  const tasks = `
    - {name: Slow, command: sleep 1, timeout: 600}
    - {name: Quick, debug: {msg: hello}}
  `;
  const operator = await cluster.operator(t, { tasks });
  operator.write({ 'edit.yaml': manifest(operator, 'w') });
  const { code, stdout } = await operator.exec(['plan', '-f', 'edit.yaml', '--profile']);
  assert.equal(code, 0);
  assert.match(stdout, /^[1-9]\d*\.\d{3} +1 +Slow +playbook.yml:5 +it has timeout$/m);
  assert.match(stdout, /^\d+\.\d{3} +1 +Quick +playbook.yml:6$/m);
});

test('later tasks see the planned objects, waits are skipped, Secrets are masked, and exec is refused', async (t) => {
  const tasks = `
    - k8s: {definition: {apiVersion: v1, kind: Namespace, metadata: {name: "%NAMESPACE%-new"}}}
    - k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner, namespace: "%NAMESPACE%-new", labels: {tier: gold}}, data: {a: "1"}}}
    - k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner, namespace: "%NAMESPACE%-new"}, data: {b: "2"}}}
    - k8s: {definition: {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: "%NAMESPACE%"}, stringData: {key: second-secret}}, apply: true}
    - k8s: {definition: {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: "%NAMESPACE%", labels: {again: "yes"}}}}
    - k8s: {state: absent, kind: ConfigMap, name: old, namespace: "%NAMESPACE%", wait: true, delete_options: {propagationPolicy: Foreground}}
    - command: kubectl delete configmap older
    - k8s:
        wait: true
        wait_timeout: 3000
        definition:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web, namespace: "%NAMESPACE%"}
          spec:
            selector: {matchLabels: {app: web}}
            template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, args: [second-secret]}]}}
    - {k8s_info: {kind: Pod, namespace: "%NAMESPACE%", label_selectors: [app=web]}, register: pods, until: pods.resources | length > 0, retries: 300, delay: 10}
    - k8s:
        definition:
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: "things.new.%GROUP%"}
          spec:
            group: "new.%GROUP%"
            scope: Namespaced
            names: {kind: Thing, plural: things}
            versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
    - k8s: {definition: {apiVersion: "new.%GROUP%/v1", kind: Thing, metadata: {name: one, namespace: "%NAMESPACE%"}}}
    - {k8s_info: {kind: ConfigMap, namespace: "%NAMESPACE%-new", label_selectors: ["tier in (gold,tin)"]}, register: gold}
    - {k8s_info: {kind: ConfigMap, namespace: "%NAMESPACE%", name: old}, register: old}
    - assert: {that: ["gold.resources[0].data == {'a': '1', 'b': '2'}", "old.resources == []"]}
    - {name: Exec, command: kubectl exec shell -- true}
  `;
  const operator = await cluster.operator(t, { tasks });
  await operator.create('a');
  await operator.api.create(manifest('Secret', 'key', { stringData: { key: 'first-secret' } }));
  for (const name of ['old', 'older']) await operator.api.create(manifest('ConfigMap', name));
  await operator.api.create(
    manifest('Pod', 'shell', {
      spec: { serviceAccountName: 'operator', containers: [{ name: 'c', image: 'c' }] },
    }),
  );
  const state = async () =>
    JSON.stringify(
      await Promise.all(['Secret', 'ConfigMap', 'Deployment'].map((kind) => operator.api.list(kind))),
    );
  const [before, since] = [await state(), new Date().toISOString()];

  const { code, stdout, stderr, summary, changes, failure } = await plan(operator, 'widget/a');
  assert.deepEqual(
    summary,
    [
      `create Namespace ${operator.namespace}-new`,
      'create ConfigMap inner',
      'change Secret key',
      'delete ConfigMap old',
      'delete ConfigMap older',
      'create Deployment web',
      `create CustomResourceDefinition things.new.${operator.group}`,
      'create Thing one',
    ],
    stderr,
  );
  assert.deepEqual([code, failure.task], [1, 'Exec']);
  assert.match(failure.message, /a plan changes nothing/);
  assert.match(changes[2].diff, /- +key: "\*\*\* \(before\)"\n\+ +key: "\*\*\* \(after\)"[^]*\+ +again/);
  for (const secret of ['first-secret', 'second-secret'])
    for (const form of [secret, btoa(secret)]) assert.ok(!(stdout + stderr).includes(form), form);
  assert.deepEqual([await realWritesSince(operator, since), await state()], [[], before]);
});

testOnOneCore(
  'fields that the API server would prune are no change, on the resource or in a second write',
  async (t) => {
    const stray = (kind: string, apiVersion: string, name: string) =>
      `- ${JSON.stringify({ k8s: { definition: { apiVersion, kind, stray: 1, metadata: { name, namespace: '%NAMESPACE%' } } } })}\n`;
    const strict = crd('%GROUP%', 'Widget') as any;
    strict.spec.versions[0].schema.openAPIV3Schema = {
      type: 'object',
      properties: { spec: { type: 'object' } },
    };
    const operator = await cluster.operator(t, {
      files: { 'crd.yaml': strict },
      tasks:
        stray('Widget', '%GROUP%/v1', '{{ ansible_operator_meta.name }}') +
        stray('ConfigMap', 'v1', 'twice').repeat(2),
    });
    await operator.create('live');
    operator.write({ 'new.yaml': manifest(operator, 'new') });
    for (const args of [['widget/live'], ['-f', 'new.yaml']]) {
      const { summary, failure, stdout } = await plan(operator, ...args);
      assert.deepEqual([summary, failure], [['create ConfigMap twice'], undefined]);
      assert.doesNotMatch(stdout, /stray/);
    }
  },
);

testOnOneCore('a Job and a Service that only the plan has can be written again', async (t) => {
  const operator = await cluster.operator(t, {
    tasks: `
      - loop: [first, second]
        k8s:
          namespace: "%NAMESPACE%"
          definition:
            - {apiVersion: v1, kind: Service, metadata: {name: web, labels: {pass: "{{ item }}"}}, spec: {ports: [{port: 80}]}}
            - apiVersion: batch/v1
              kind: Job
              metadata: {name: work, labels: {pass: "{{ item }}"}}
              spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}}
    `,
  });
  await operator.create('a');
  const { summary, failure, changes } = await plan(operator, 'widget/a');
  assert.deepEqual([summary, failure], [['create Service web', 'create Job work'], undefined]);
  for (const { diff } of changes) assert.match(diff, /pass: second/);
});

testOnOneCore(
  'a second write fails the plan if admission refuses it, but not for want of the right to update',
  async (t) => {
    const operator = await cluster.operator(t, {
      tasks: `
      - name: Label
        loop: [allowed, barred]
        k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: live, namespace: "%NAMESPACE%", labels: {step: "{{ item }}"}}}}
    `,
    });
    await operator.create('a');
    await operator.api.create(manifest('ConfigMap', 'live'));
    const verbs = ['get', 'list', 'watch', 'patch'];
    const patcher = await operator.exec(['plan', 'widget/a'], {
      rights: { rules: [{ ...EVERYTHING, verbs }] },
    });
    assert.match(patcher.stdout, /\+ +step: barred/, patcher.stderr);

    const { name } = operator;
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const policy = {
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': operator.namespace } },
        objectSelector: { matchLabels: { step: 'barred' } },
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['configmaps'] },
        ],
      },
      validations: [{ expression: 'false', reason: 'Forbidden', message: 'that step is barred' }],
    };
    for (const [kind, spec] of Object.entries({
      ValidatingAdmissionPolicy: policy,
      ValidatingAdmissionPolicyBinding: { policyName: name, validationActions: ['Deny'] },
    })) {
      await operator.api.create(manifest({ apiVersion, kind }, name, { spec }));
      t.after(() => operator.api.delete({ apiVersion, kind }, name));
    }
    const dryRun = ['label', 'configmap', 'live', 'step=barred', '--dry-run=server'];
    await eventually(() => assert.rejects(operator.kubectl(dryRun), /that step is barred/));

    const { failure, stdout } = await plan(operator, 'widget/a');
    assert.equal(failure?.task, 'Label', stdout);
    assert.match(failure.message, /that step is barred/);
  },
);
