import assert from 'node:assert/strict';
import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchDir } from '../../infra/local/cache.js';
import { eventually, ROOT } from '../harness/index.js';
import { SECCOMP_FOLDER } from './harness/node-config.js';
import { sharedNode } from './harness/node.js';
import { isolationLine, mostAtOnce, PROBE_IMAGE } from './harness/operators.js';
import type { Pods } from './harness/pods.js';
import { EVERY_PLACE, installProbe, ProbeOperator } from './harness/probe.js';

const PROFILE = 'soloist-namespaces.json';
const WITH_PROFILE = { seccompProfile: { type: 'Localhost', localhostProfile: PROFILE } };
const READ_ONLY = { readOnlyRootFilesystem: true };
const STRANGER = { runAsUser: 1000680000, runAsGroup: 54321 };

const node = await sharedNode();
await installProbe(node);
await copyFile(join(ROOT, 'infra/seccomp', PROFILE), join(node.address.dir, SECCOMP_FOLDER, PROFILE));

/** Every run has written before any reads back. One more follows, which must find nothing of theirs. */
async function overlap(operator: ProbeOperator, names: string[], meanwhile?: () => Promise<void>) {
  await operator.create(...names);
  for (const name of names) await operator.written(name);
  await meanwhile?.();
  operator.witness.release('written');
  for (const name of names) await operator.keptToItself(name);
  await operator.create('later');
  await operator.keptToItself('later');
  return operator.runs('later')[0]!.body.survey;
}

/** `kubectl exec` has a /tmp and a HOME with no file of a run in them, and `kubectl cp` works both ways. */
async function visit(pods: Pods, pod: string, file: string) {
  assert.doesNotMatch(await pods.exec(pod, 'sh', '-c', 'ls /tmp/ /var/tmp/ ~/ .'), /probe-/);
  assert.equal(await pods.exec(pod, 'sh', '-c', 'cat ~/shipped shipped'), 'in-home\nin-home\n');
  const { path } = await scratchDir('tests/cp-', 0o700);
  await writeFile(join(path, 'sent'), file);
  await pods.kubectl(['cp', join(path, 'sent'), `${pod}:/tmp/${file}`]);
  assert.equal(await pods.exec(pod, 'cat', `/tmp/${file}`), file);
  await pods.kubectl(['cp', `${pod}:/tmp/${file}`, join(path, 'fetched')]);
  assert.equal(await readFile(join(path, 'fetched'), 'utf8'), file);
}

test('with a writable root and no volumes, `auto` gives four runs their own folders', async (t) => {
  const operator = await ProbeOperator.deploy(node, t);
  const pod = await operator.ready();
  const line = isolationLine(await operator.log(pod));
  assert.match(line, /^Isolation: folders, since namespaces do not work here/);
  assert.match(line, /share \/dev\/shm and /);

  await visit(operator.pods, pod, 'while-idle');
  const survey = await overlap(operator, ['a', 'b', 'c', 'd'], () =>
    visit(operator.pods, pod, 'during-runs'),
  );
  assert.deepEqual([survey.ids, survey.user, survey.temp], ['1001:0', 'ansible', 'in-tmp']);
  await eventually(async () => assert.deepEqual(await operator.pods.find(pod, 'probe-*'), []));
});

test('`folders` works with a read-only root, for any uid and gid', async (t) => {
  const operator = await ProbeOperator.deploy(node, t, {
    args: ['--isolation=folders'],
    securityContext: { ...READ_ONLY, ...STRANGER },
    volumes: ['/tmp', '/var/cache/soloist', '/var/lib/soloist/switch'],
  });
  const pod = await operator.ready();
  assert.match(isolationLine(await operator.log(pod)), /^Isolation: folders\./);
  const survey = await overlap(operator, ['a', 'b'], () => visit(operator.pods, pod, 'during-runs'));
  assert.deepEqual([survey.ids, survey.user], ['1000680000:54321', 'ansible']);
});

test('`namespaces` works with the shipped profile', async (t) => {
  const operator = await ProbeOperator.deploy(node, t, {
    args: ['--isolation=namespaces'],
    securityContext: WITH_PROFILE,
  });
  const pod = await operator.ready();
  assert.match(isolationLine(await operator.log(pod)), /^Isolation: namespaces\..*forbids a new \/proc/);
  const survey = await overlap(operator, ['a', 'b', 'c', 'd'], () =>
    visit(operator.pods, pod, 'during-runs'),
  );
  assert.equal(survey.temp, 'in-tmp');
});

test('with that profile `auto` takes `namespaces`, also for any uid and a read-only root', async (t) => {
  const operator = await ProbeOperator.deploy(node, t, {
    securityContext: { ...WITH_PROFILE, ...READ_ONLY, ...STRANGER },
    volumes: ['/tmp', '/var/cache/soloist'],
  });
  assert.match(isolationLine(await operator.log(await operator.ready())), /^Isolation: namespaces\./);
  assert.equal((await overlap(operator, ['a', 'b'])).ids, '1000680000:54321');
});

test("the profile allows nothing that the runtime's default refuses, but `mount` and some namespaces", async (t) => {
  const pods = await node.namespace(t);
  const idle = { image: PROBE_IMAGE, command: ['sleep', 'infinity'] };
  await pods.create('default', idle);
  await pods.create('ours', { ...idle, securityContext: WITH_PROFILE });
  const filterOf = async (pod: string) => {
    await pods.ready(pod);
    return JSON.parse(await node.ctr('containers', 'info', await pods.containerId(pod))).Spec.linux.seccomp;
  };
  const allowedBy = ({ syscalls }: { syscalls: { action: string; names: string[] }[] }) =>
    syscalls.filter(({ action }) => action === 'SCMP_ACT_ALLOW').flatMap(({ names }) => names);
  const [ours, usual] = [await filterOf('ours'), await filterOf('default')];
  assert.equal(ours.defaultAction, 'SCMP_ACT_ERRNO');
  // Linux got these after containerd 1.6 was written. Later releases allow them.
  const newer = ['cachestat', 'fchmodat2'];
  const beyond = allowedBy(ours).filter((name) => ![...allowedBy(usual), ...newer].includes(name));
  assert.deepEqual(beyond.sort(), ['mount', 'unshare']);

  await pods.exec('ours', 'unshare', '--user', '--mount', '--map-root-user', 'true');
  await assert.rejects(pods.exec('ours', 'unshare', '--user', '--net', 'true'), /not permitted/);
  await assert.rejects(pods.exec('default', 'unshare', '--user', 'true'), /not permitted/);
});

test('a Deployment made for the Ansible Operator gets `exclusive`, and is told what to change', async (t) => {
  const operator = await ProbeOperator.deploy(node, t, {
    securityContext: { ...READ_ONLY, runAsUser: STRANGER.runAsUser },
    volumes: ['/tmp'],
    places: ['/tmp'],
  });
  const pod = await operator.ready();
  const line = isolationLine(await operator.log(pod));
  assert.match(line, /^Isolation: exclusive, since .*folders do not work here/);
  assert.match(line, /emptyDir at .*\/var\/lib\/soloist\/switch/);

  await visit(operator.pods, pod, 'while-idle');
  operator.witness.release('written');
  await operator.create('a', 'b');
  for (const name of ['a', 'b']) await operator.keptToItself(name);
  assert.equal(mostAtOnce(await operator.log(pod)), 1);
  const { ids, user } = operator.runs('a')[0]!.body.survey;
  assert.deepEqual([ids, user], ['1000680000:0', 'ansible']);
});

test('`auto` does not hide a volume at /tmp, and `exclusive` then sweeps a writable HOME too', async (t) => {
  const operator = await ProbeOperator.deploy(node, t, { volumes: ['/tmp'] });
  const line = isolationLine(await operator.log(await operator.ready()));
  assert.match(line, /^Isolation: exclusive, since .*\/tmp is a volume; .*--isolation folders/);
  await overlap(operator, ['a']);
});

test('with `none` the probe does find the token, and the files of another run', async (t) => {
  const operator = await ProbeOperator.deploy(node, t, { args: ['--isolation=none'] });
  await operator.create('a');
  await operator.written('a');
  await operator.create('b');
  const { leftovers, token } = (await operator.written('b')).body.survey;
  for (const place of EVERY_PLACE) assert.ok(leftovers.includes(`${place}/probe-static`), place);
  assert.equal(token, 'readable');
});

test('a level that is named and cannot work stops the start, with the remedy', async (t) => {
  const cases = [
    { level: 'namespaces', remedy: /Isolation by namespaces does not work here.*--isolation folders/ },
    { level: 'folders', remedy: /Isolation by folders does not work here.*\/var\/lib\/soloist\/switch/ },
  ];
  for (const { level, remedy } of cases) {
    const pods = await node.namespace(t);
    const container = {
      image: PROBE_IMAGE,
      args: [`--isolation=${level}`],
      securityContext: READ_ONLY,
      volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
    };
    await pods.create(level, container, { restartPolicy: 'Never', volumes: [{ name: 'tmp', emptyDir: {} }] });
    const { exitCode, logs } = await pods.ended(level);
    assert.match(logs, remedy);
    assert.doesNotMatch(logs, /^\s+at /m);
    assert.equal(exitCode, 2);
  }
});
