import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { pathToFileURL } from 'node:url';
import type { Job } from '../../functions/reconcile/ansible/job.js';
import { bundle } from '../../infra/bundle.mjs';
import { scratchDir } from '../../infra/local/cache.js';
import {
  commandFor,
  eventually,
  NOBODY,
  playbook,
  ROOT,
  testPath,
  USERS,
  writeFiles,
} from '../harness/index.js';
import { jobFor, printedBy, processesWith } from './engine-rig.js';

/** Its first argument is the URL of a dist/ that its user can read, for the engine's Python side. */
const driver = await bundle(
  { absWorkingDir: ROOT, entryPoints: ['test/integration/isolation-driver.mjs'], write: false },
  'globalThis.process.argv[2]',
);

interface Setup {
  uid?: number;
  isolation: string;
  env?: Record<string, string>;
  /** A command that starts the engine's process. */
  through?: (dir: string) => string[];
}

/** A folder with a home, a project, a kubeconfig in the home, and a token mounted as the kubelet does it. */
async function machine(t: TestContext, uid: number | undefined) {
  const { path: dir, remove } = await scratchDir('tests/isolation-', 0o755);
  const stops: (() => Promise<unknown>)[] = [];
  t.after(async () => {
    for (const stop of stops) await stop();
    await remove();
  });
  writeFiles(dir, {
    'home/.kube/config': 'SECRET',
    'home/shipped/deep/file': 'shipped',
    'account/..1/token': 'SECRET',
    'account/..1/namespace': 'north',
    'logs/earlier': 'SECRET',
    'project/shell.yml': playbook(`
      - {shell: "{{ script }}", register: r}
      - debug: {msg: "{{ r.stdout }}"}`),
  });
  symlinkSync('..1', join(dir, 'account/..data'));
  for (const name of ['token', 'namespace']) symlinkSync(`..data/${name}`, join(dir, 'account', name));
  mkdirSync(join(dir, 'work'));
  writeFileSync(join(dir, 'driver.mjs'), driver.outputFiles![0]!.contents);
  if (uid !== undefined) execFileSync('chown', ['-R', `${uid}:${uid}`, dir]);
  return { dir, stops };
}

async function start(t: TestContext, setup: Setup, existing?: Awaited<ReturnType<typeof machine>>) {
  const { uid, isolation } = setup;
  const own = existing ?? (await machine(t, uid));
  const { dir } = own;
  const [node, main] = commandFor(uid, dir);
  const credentials = [join(dir, 'home/.kube/config'), join(dir, 'account/token')];
  const options = { isolation, engine: 'fast', targets: [], credentials, hidden: [join(dir, 'logs')] };
  const argv = [
    ...(setup.through?.(dir) ?? []),
    node!,
    join(dir, 'driver.mjs'),
    new URL('../../', pathToFileURL(main!)).href,
    JSON.stringify(options),
  ];
  const env = { PATH: await testPath(), LANG: 'C.UTF-8', HOME: join(dir, 'home'), DIR: dir };
  const child = spawn(argv[0]!, argv.slice(1), {
    cwd: join(dir, 'project'),
    env: { ...env, SOLOIST_WORK_DIR: join(dir, 'work'), ...setup.env },
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    uid,
    gid: uid,
  });
  const exited = once(child, 'exit');
  own.stops.push(() => (child.connected && child.disconnect(), exited));
  const [greeting] = await once(child, 'message');

  async function run(name: string, changes: Partial<Job>): Promise<string> {
    const id = randomUUID();
    const answer = new Promise<any>((resolve) => child.on('message', (m: any) => m.id === id && resolve(m)));
    child.send(jobFor(join(dir, 'project', name), { inventoryPath: `/proc/${id}/hosts`, ...changes, id }));
    const { failure, events } = await answer;
    return failure ? `failed: ${failure.message}` : printedBy(events).join('\n');
  }
  const shell = (script: string, changes: Partial<Job> = {}) =>
    run('shell.yml', { variables: [{ json: JSON.stringify({ script }), trusted: false }], ...changes });
  return {
    ...(greeting as { isolation: string; workDir: string; logged: string[]; error?: string }),
    dir,
    own,
    child,
    run,
    shell,
  };
}

const READ_SECRETS = 'cat ~/.kube/config $DIR/home/.kube/config $DIR/account/token $DIR/account/..data/token';

for (const { name, uid } of USERS) {
  for (const isolation of ['namespaces', 'exclusive']) {
    test(`${isolation}, as ${name}`, async (t) => {
      const { own } = await start(t, { uid, isolation: 'none' }).then(async (first) => {
        // The checks below can fail: without isolation the secrets are there to read.
        assert.equal(await first.shell(READ_SECRETS), 'SECRET'.repeat(4));
        return first;
      });
      const env = { SOLOIST_DISPOSABLE_DIRS: `${own.dir}/home:${own.dir}/work,${own.dir}/logs` };
      const { dir, shell, run, workDir, logged, child } = await start(t, { uid, isolation, env }, own);
      assert.match(logged.join(), new RegExp(`^Isolation: ${isolation}`));
      assert.doesNotMatch(logged.join(), /Playbooks can read/);

      await t.test('the credential is hidden, also once rotated, and its public parts are not', async () => {
        const script = `${READ_SECRETS} $DIR/logs/* 2>/dev/null; cat $DIR/account/namespace ~/shipped/deep/file`;
        assert.equal(
          await shell(`umount -l $DIR/account ~/.kube/config 2>/dev/null; ${script}`),
          'northshipped',
        );
        writeFiles(dir, { 'account/..2/token': 'SECRET', 'account/..2/namespace': 'north' });
        rmSync(join(dir, 'account/..data'));
        symlinkSync('..2', join(dir, 'account/..data'));
        assert.equal(await shell(script), 'northshipped');
        assert.equal(await shell(READ_SECRETS, { exposeCredential: true }), 'SECRET'.repeat(4));
      });

      await t.test('no file or process outlives its run', async () => {
        const marker = `sleep 600.${child.pid}`;
        writeFiles(dir, {
          'project/litter.yml': playbook(`
            - copy: {content: mine, dest: "${isolation === 'exclusive' ? '~' : `${dir}/home`}/copied"}
            - shell: mkdir -p ~/shipped/deep/new/locked; chmod 0 ~/shipped/deep/new; setsid ${marker} >/dev/null 2>&1 &
            - {command: ${marker}, async: 600, poll: 0}
            - debug: {msg: "{{ lookup('pipe', 'cat ~/copied') }}"}`),
        });
        assert.equal(await run('litter.yml', {}), 'mine');
        assert.deepEqual(processesWith(marker), []);
        assert.equal(await shell('ls ~/ ~/shipped/deep | grep -c "copied\\|new"; true'), '0');
        assert.deepEqual(readdirSync(join(dir, 'home/shipped/deep')), ['file']);
        assert.ok(existsSync(join(dir, 'logs/earlier')));
      });

      await t.test("a run cannot read another's kubeconfig", async () => {
        const first = shell('echo $KUBECONFIG > path; mv path told; until [ -e done ]; do sleep 0.05; done', {
          kubeconfig: 'SECRET',
        });
        await eventually(() => existsSync(join(dir, 'project/told')));
        assert.equal(await shell('cat $(cat told) 2>/dev/null; touch done; cat $KUBECONFIG'), '{}');
        assert.equal(await first, '');
      });

      await t.test('everything dies with the operator, and the next one clears up', async () => {
        const marker = `sleep 700.${child.pid}`;
        void shell(`setsid ${marker} & ${marker}`);
        await eventually(() => processesWith(marker).length >= 3);
        child.kill('SIGKILL');
        await eventually(() => processesWith(marker).length + processesWith(workDir).length === 0);
        await start(t, { uid, isolation: 'none' }, own);
        assert.equal(existsSync(workDir), false);
      });
    });
  }

  test(`runs at the same time have their own /tmp and processes under namespaces, as ${name}`, async (t) => {
    const { shell } = await start(t, { uid, isolation: 'auto' });
    const file = `soloist-${randomUUID()}`;
    const folders = '/tmp /var/tmp /dev/shm ~';
    const meet = (me: string, other: string) =>
      shell(
        `for d in ${folders}; do echo ${me} > $d/${file}; done; touch ${me}; until [ -e ${other} ]; do sleep 0.05; done; ` +
          `for d in ${folders}; do cat $d/${file}; done | xargs; grep -l '[t]ouch ${other}' /proc/[0-9]*/cmdline | wc -l`,
      );
    assert.deepEqual(await Promise.all([meet('a', 'b'), meet('b', 'a')]), ['a a a a\n0', 'b b b b\n0']);
    assert.equal(existsSync(`/tmp/${file}`), false);
  });
}

test('where namespaces are refused, auto says why and falls back, and the named level is an error', async (t) => {
  const REFUSE_NAMESPACES = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"';
  // The limit holds inside this new user namespace only.
  const through = () => ['unshare', '--map-root-user', 'sh', '-c', REFUSE_NAMESPACES, '-'];
  const fallen = await start(t, { isolation: 'auto', through });
  assert.equal(fallen.isolation, 'exclusive');
  assert.match(
    fallen.logged.join(),
    /since namespaces do not work here \(creating .*SOLOIST_DISPOSABLE_DIRS/,
  );
  assert.equal(await fallen.shell('touch ~/shipped/left; echo ran'), 'ran');
  assert.ok(
    existsSync(join(fallen.dir, 'home/shipped/left')),
    'nothing is removed unless its folder is named',
  );
  const named = await start(t, { isolation: 'namespaces', through }, fallen.own);
  assert.match(named.error!, /does not work here.*--isolation exclusive/);
});

test('exclusive says what it cannot hide', async (t) => {
  const env = { SOLOIST_WORK_DIR: `/tmp/soloist-${randomUUID()}` };
  const { logged, own } = await start(t, { isolation: 'exclusive', env });
  own.stops.push(async () => rmSync(env.SOLOIST_WORK_DIR, { recursive: true }));
  assert.match(logged.join(), new RegExp(`Playbooks can read .*${env.SOLOIST_WORK_DIR}.*SOLOIST_WORK_DIR`));
});

if (process.getuid?.() === 0) {
  test('a volume under HOME stays mounted for root, and makes anyone else fall back', async (t) => {
    const mounted = (then: string) => (dir: string) => [
      ...['unshare', '--mount', 'sh', '-c'],
      `mount -t tmpfs none ${dir}/home/shipped && echo volume > ${dir}/home/shipped/file && exec ${then} "$@"`,
      '-',
    ];
    const root = await start(t, { isolation: 'namespaces', through: mounted('') });
    assert.equal(await root.shell('cat ~/shipped/file'), 'volume');
    const through = mounted('setpriv --bounding-set=-sys_admin');
    const other = await start(t, { isolation: 'auto', through }, root.own);
    assert.match(other.logged.join(), /^Isolation: exclusive.*holds the mount .*shipped/);
  });

  test("under an arbitrary uid, the image's group-writable folders can be written to", async (t) => {
    const own = await machine(t, undefined);
    execFileSync('chmod', ['-R', 'a+rwX', own.dir]);
    const { shell } = await start(t, { uid: NOBODY, isolation: 'namespaces' }, own);
    assert.equal(await shell('echo written > ~/shipped/deep/new; cat ~/shipped/deep/new'), 'written');
  });
}
