import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { kubectlFor } from '../../infra/local/kubectl.js';
import { commandFor, descendantsOf, eventually, isAlive, ROOT, Soloist, testPath } from '../harness/index.js';

const path = await testPath();
const EXAMPLE = join(ROOT, 'examples/memcached');

async function spawn(t: TestContext, argv: string[], env = {}) {
  const soloist = await Soloist.spawn(argv, { cwd: ROOT, env: { ...process.env, PATH: path, ...env } });
  t.after(() => {
    if (!t.passed) console.log(soloist.stdout, soloist.describe());
    return soloist.dispose();
  });
  return soloist;
}

const dev = (t: TestContext, dir: string, env = {}) =>
  spawn(t, [...commandFor(undefined, ROOT), 'dev', dir], env);

test('dev runs the operator of a folder, and Ctrl-C leaves nothing behind', async (t) => {
  const soloist = await dev(t, EXAMPLE);
  await soloist.logged('ready');
  const kubeconfig = soloist.stdout.trim();
  const kubectl = kubectlFor({ kubeconfig, path });
  await kubectl(['apply', '-f', join(EXAMPLE, 'sample.yaml')]);
  await soloist.runs(1);
  assert.equal(
    await kubectl(['get', 'deployment/sample', '-o=jsonpath={.metadata.ownerReferences[*].kind}']),
    'Memcached',
  );

  const processes = descendantsOf(soloist.pid);
  assert.ok(processes.length >= 4);
  assert.equal(await soloist.stop('SIGINT'), 0);
  assert.ok(!existsSync(dirname(kubeconfig)));
  await eventually(() => assert.deepEqual(processes.filter(isAlive), []));
});

test('nor does a SIGKILL', async (t) => {
  const soloist = await dev(t, EXAMPLE);
  await soloist.logged('ready');
  const folder = dirname(soloist.stdout.trim());
  const processes = descendantsOf(soloist.pid);
  assert.ok(existsSync(folder) && processes.length >= 4);
  await soloist.stop('SIGKILL');
  await eventually(() => assert.deepEqual([processes.filter(isAlive), existsSync(folder)], [[], false]));
});

test('dev says what is missing: the folder, its watches file, or micromamba', async (t) => {
  const nowhere = join(EXAMPLE, 'absent');
  const cases: [string, object, RegExp][] = [
    [nowhere, {}, /is not a folder/],
    [ROOT, {}, /no watches\.yaml/],
    [EXAMPLE, { PATH: nowhere, SOLOIST_CACHE_DIR: nowhere }, /micromamba is needed.*Install it/],
  ];
  for (const [dir, env, message] of cases) {
    const soloist = await dev(t, dir, env);
    assert.equal(await soloist.exit(), 2);
    assert.match(soloist.stderr, message);
  }
});

test('the demo finds every owner right, and says that it completes the Jobs', async (t) => {
  const demo = await spawn(t, [process.execPath, 'dist/infra/demo/main.js']);
  // Each stage has its own deadline.
  for (const stage of ['Creating', 'VERDICT']) await demo.until(() => demo.stdout.includes(stage), stage);
  assert.equal(await demo.exit(), 0, demo.stdout + demo.stderr);
  assert.equal(demo.stdout.match(/^(opt-\d+) +\1 +Optimization\/\1 +1 +\d+ +right$/gm)?.length, 12);
  assert.match(demo.stdout, /completes the Jobs itself/);
});
