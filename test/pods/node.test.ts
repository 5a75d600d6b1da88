import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { test } from 'node:test';
import { spawnTethered } from '../../infra/local/tether.js';
import { eventually, manifest, ROOT } from '../harness/index.js';
import { PAUSE_IMAGE } from './harness/node-config.js';
import { TestNode } from './harness/node.js';
import { execute } from './harness/programs.js';

const START = `
  const { LocalNode } = await import('./test/pods/harness/local-node.ts');
  console.log(JSON.stringify((await LocalNode.start()).address));`;

/** What a kubelet and containerd change on a machine of their own. */
async function machine() {
  const sysctls = ['vm/overcommit_memory', 'kernel/panic', 'kernel/panic_on_oops', 'net/ipv4/ip_forward'];
  const paths = ['/var/lib/kubelet', '/var/lib/cni', '/var/log/pods', '/run/containerd', '/opt/containerd'];
  return {
    sysctls: [...sysctls, 'kernel/hostname'].map((name) => readFileSync(`/proc/sys/${name}`, 'utf8')),
    paths: [...paths, '/etc/cni', '/usr/libexec/kubernetes'].filter(existsSync),
    interfaces: readFileSync('/proc/net/dev', 'utf8').match(/\S+:/g),
    hierarchies: readFileSync('/proc/self/cgroup', 'utf8'),
  };
}

test('a node enforces `restricted`, and leaves nothing behind when its owner is killed', async (t) => {
  const before = await machine();
  const args = ['--import=tsx', '--input-type=module', '--eval', START];
  const owner = await spawnTethered(process.execPath, args, { cwd: ROOT, stdio: ['ignore', 'pipe', 2] });
  t.after(() => owner.kill());
  const started = await Promise.race([once(owner.child.stdout!, 'data'), owner.exited]);
  assert.ok(Array.isArray(started), 'the node did not start');
  const node = new TestNode(JSON.parse(started[0]));

  const pods = await node.namespace({ after: () => undefined });
  const unrestricted = manifest('Pod', 'lax', { spec: { containers: [{ name: 'a', image: PAUSE_IMAGE }] } });
  await assert.rejects(pods.api.create(unrestricted), /violates PodSecurity/);
  await pods.create('idle', { image: PAUSE_IMAGE });
  await pods.ready('idle');
  assert.doesNotMatch(await node.run('ip', 'route'), /default/);
  assert.deepEqual(await machine(), before);

  const name = `soloist-${basename(node.address.dir)}`;
  const cgroups = () => execute('find', ['/sys/fs/cgroup', '-name', name, '-prune']);
  assert.notEqual(await cgroups(), '');
  await owner.kill();
  // A cgroup cannot be removed while it holds a process, so the processes have gone too.
  await eventually(async () => (await cgroups()) === '' && !existsSync(node.address.dir));
  assert.deepEqual(await machine(), before);
});
