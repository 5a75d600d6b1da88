import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { request } from 'undici';
import { crd, eventually, freePort, manifest, ownersOf, ROOT, sharedCluster } from '../harness/index.js';
import { complaints, runLogsOf, show, shown, succeeded } from '../harness/shown.js';

const cluster = await sharedCluster();
const ANNOTATION = 'ansible.sdk.operatorframework.io';

test("started as ansible-operator, with that command's flags and environment", async (t) => {
  const operator = await cluster.operator(t, {
    files: {
      'config/watches.yaml': [
        {
          group: '%GROUP%',
          version: 'v1',
          kind: 'Widget',
          role: 'main',
          maxRunnerArtifacts: 2,
          vars: { region: '${REGION}' },
        },
      ],
      'elsewhere/main/tasks/main.yml': `
        - {include_role: {name: acme.shop.greeter}}
        ${show('given', "[region, greeting, from_args, from_inventory, lookup('env', 'REGION'), ansible_facts | length]")}
        ${show('verbosity', 'ansible_verbosity')}
        - {fail: {msg: skipped by its tag}, tags: [not-wanted]}
        - kubernetes.core.k8s:
            definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: child, namespace: %NAMESPACE%}}
          when: creates | default(false)
      `,
      'more/ansible_collections/acme/shop/roles/greeter/tasks/main.yml': '- set_fact: {greeting: hello}\n',
      'inventory/hosts':
        'localhost ansible_connection=local ansible_python_interpreter="{{ ansible_playbook_python }}"\n',
      'inventory/group_vars/all.yml': { from_inventory: 'inventory' },
    },
  });
  const [bin, logs] = ['bin', 'logs'].map((name) => join(dirname(operator.dir), name)) as [string, string];
  mkdirSync(bin);
  const installed = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).bin['ansible-operator'];
  symlinkSync(join(ROOT, installed), join(bin, 'ansible-operator'));
  const suffix = `WIDGET_${operator.group.toUpperCase().replaceAll('.', '_')}`;
  const probes = await freePort();
  const soloist = await operator.start(
    [
      'run',
      '--watches-file=./watches.yaml',
      ...['--watches-file', 'config/watches.yaml'],
      '--inject-owner-ref=false',
      '--leader-elect=false',
      '--max-concurrent-reconciles=4',
      '--ansible-verbosity=0',
      `--ansible-roles-path=${operator.dir}/elsewhere`,
      `--ansible-collections-path=${operator.dir}/more`,
      `--ansible-args='--skip-tags not-wanted -e "from_args=args"'`,
      `--health-probe-bind-address=127.0.0.1:${probes}`,
      '--graceful-shutdown-timeout=5s',
      ...['--enable-http2', '--leader-elect-resource-lock=leases', '--zap-time-encoding', 'iso8601'],
      ...['--zap-log-level=info', '--zap-encoder=json'],
      `--run-logs-dir=${logs}`,
    ],
    {
      command: [process.execPath, join(bin, 'ansible-operator')],
      env: {
        REGION: 'north',
        ANSIBLE_GATHERING: 'explicit',
        ANSIBLE_DEBUG_LOGS: 'True',
        ANSIBLE_INVENTORY: join(operator.dir, 'inventory'),
        [`ANSIBLE_VERBOSITY_${suffix}`]: '1',
        [`MAX_CONCURRENT_RECONCILES_${suffix}`]: '1',
      },
    },
  );
  await operator.create('a', { creates: true });
  const annotations = { [`${ANNOTATION}/verbosity`]: '3', [`${ANNOTATION}/max-runner-artifacts`]: '1' };
  await operator.create('b', {}, { annotations });
  await succeeded(soloist, 2);

  await t.test(
    'paths, arguments, inventory and environment reach the role, and no facts are gathered',
    async () => {
      assert.deepEqual(shown(soloist, 'given', 'a'), [['north', 'hello', 'args', 'inventory', 'north', 0]]);
      assert.deepEqual(ownersOf(await operator.api.get('ConfigMap', 'child')), []);
      assert.match((await soloist.logged('ansible output')).output, /PLAY RECAP/);
    },
  );

  await t.test("a kind's variables win over the flags, and an annotation over both", () => {
    assert.deepEqual(shown(soloist, 'verbosity'), [1, 3]);
    const profiled = soloist.logs.filter(({ msg }) => msg === 'task profile');
    assert.deepEqual([...new Set(profiled.map(({ name }) => name))], ['b']);
    assert.ok(profiled.every(({ path, ms }) => /\.yml:\d+$/.test(path) && ms >= 0));
    const order = soloist.logs
      .map(({ msg }) => msg)
      .filter((message) => /^run (started|finished)/.test(message));
    assert.deepEqual(order, ['run started', 'run finished', 'run started', 'run finished']);
  });

  await t.test('the probes answer, and flags without effect say so once', async () => {
    for (const path of ['healthz', 'readyz']) {
      const { statusCode, body } = await request(`http://127.0.0.1:${probes}/${path}`, { reset: true });
      assert.deepEqual([statusCode, await body.text()], [200, 'ok']);
    }
    assert.deepEqual(soloist.stderr.match(/--[\w-]+(?= has no effect)/g), [
      '--enable-http2',
      '--leader-elect-resource-lock',
      '--zap-time-encoding',
    ]);
  });

  await t.test(
    'run logs are kept as the watch or the annotation says, and go with their resource',
    async () => {
      for (const region of [2, 3]) {
        for (const name of ['a', 'b']) await operator.patch(name, { spec: { creates: false, region } });
        await succeeded(soloist, 2 * region);
      }
      assert.deepEqual([runLogsOf(logs, 'a').length, runLogsOf(logs, 'b').length], [2, 1]);
      assert.match(runLogsOf(logs, 'b')[0]!, /TASK \[main : Show given\].*PLAY RECAP/s);
      await operator.delete('a');
      await eventually(() => readdirSync(logs).length === 1);
      assert.equal(await soloist.stop(), 0);
      assert.equal(runLogsOf(logs, 'b').length, 1);
    },
  );
});

test('periods, the older names, and quiet logs', async (t) => {
  const entry = { group: '%GROUP%', version: 'v1', playbook: 'playbook.yml' };
  const operator = await cluster.operator(t, {
    files: {
      'watches.yaml': [
        { ...entry, kind: 'Widget' },
        { ...entry, kind: 'Calm', reconcilePeriod: '1h', watchDependentResources: false },
      ],
      'crds/widget.yaml': crd('%GROUP%', 'Widget'),
      'crds/calm.yaml': crd('%GROUP%', 'Calm'),
    },
    tasks: `
      - k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: child, namespace: %NAMESPACE%}}}
        when: ansible_operator_meta.name == 'calm'
    `,
  });
  const { api, apiVersion, namespace, group } = operator;
  await api.create(manifest({ apiVersion, kind: 'Calm' }, 'calm'));
  for (const name of ['a', 'b']) await operator.create(name);
  const soloist = await operator.start(
    [
      'run',
      ...['--kubeconfig', cluster.kubeconfig, '--lease-namespace', namespace],
      ...['--reconcile-period', '2s', '--ansible-log-events', 'Nothing', '--zap-devel', '--zap-encoder=JSON'],
    ],
    { env: { KUBECONFIG: undefined, [`WORKER_WIDGET_${group.toUpperCase().replaceAll('.', '_')}`]: '1' } },
  );
  await succeeded(soloist, 1, 'calm');
  assert.deepEqual(ownersOf(await api.get('ConfigMap', 'child')), ['Calm/calm']);
  await api.delete('ConfigMap', 'child');
  await succeeded(soloist, 2, 'a');
  await soloist.exactly(1, 'calm');
  assert.match(soloist.started('a')[1]!.cause, /period/);

  const messages = soloist.logs.filter(({ kind }) => kind === 'Widget').map(({ msg }) => msg);
  assert.doesNotMatch(
    messages.filter((message) => /started|finished/.test(message)).join(),
    /started,run started|task/,
  );
  assert.ok(soloist.logs.some(({ level }) => level === 'debug'));
});

test('values that the Ansible Operator ignores get a warning, and stop nothing', async (t) => {
  const operator = await cluster.operator(t, { tasks: show('verbosity', 'ansible_verbosity') });
  const suffix = `WIDGET_${operator.group.toUpperCase().replaceAll('.', '_')}`;
  const soloist = await operator.start(['run', '--ansible-log-events=all'], {
    env: { [`MAX_CONCURRENT_RECONCILES_${suffix}`]: '0', [`ANSIBLE_VERBOSITY_${suffix}`]: 'loud' },
  });
  await operator.create('a');
  await succeeded(soloist);
  assert.deepEqual(shown(soloist, 'verbosity'), [2]);
  assert.deepEqual(
    complaints(soloist).filter((message) => message.includes('invalid')),
    [
      '--ansible-log-events=all is invalid, and is ignored. Write tasks, nothing, everything.',
      `MAX_CONCURRENT_RECONCILES_${suffix} is invalid, and is ignored. Write a whole number from 1 up.`,
      `ANSIBLE_VERBOSITY_${suffix} is invalid, and is ignored. Write a whole number from 0 to 7.`,
    ],
  );
});
