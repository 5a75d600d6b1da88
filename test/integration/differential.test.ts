import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { createPatch } from 'diff';
import { manifest, ROOT, sharedCluster, type Core } from '../harness/index.js';
import { rig } from './engine-rig.js';

const cluster = await sharedCluster();

/** What differs between any two runs, whatever the engine. */
const VOLATILE = new Set([
  ...['uid', 'resourceVersion', 'creationTimestamp', 'time', 'clusterIP', 'clusterIPs'],
  ...['start', 'end', 'delta', 'duration', 'atime', 'mtime', 'ctime', 'inode', 'version', 'ansible_job_id'],
  ...['results_file', '_original_basename', 'lastTransitionTime', 'audit_id', 'date', 'elapsed'],
]);

function steady(value: unknown, names: Record<string, string>): unknown {
  let text = JSON.stringify(value, (key, item) => (VOLATILE.has(key) ? typeof item : item));
  for (const [from, to] of Object.entries(names)) text = text.replaceAll(from, to);
  const scrubbed = text
    .replaceAll(/WORK\/\w+\/(remote|local|tmp)\/[\w.-]+/g, 'TEMP')
    .replaceAll(/WORK\/\w+/g, 'RUN')
    .replaceAll(/'(Audit-Id|Date|X-Kubernetes-Pf-[\w-]+|Content-Length)': '[^']*'/g, '');
  return JSON.parse(scrubbed, (_, item) =>
    typeof item === 'string' && item.includes('Traceback (most') ? item.trim().split('\n').at(-1) : item,
  );
}

function patch(stock: unknown, fast: { task: string }): string {
  return createPatch(
    fast.task,
    JSON.stringify(stock ?? null, null, 1),
    JSON.stringify(fast, null, 1),
    'stock',
    'fast',
  );
}

async function runCorpus(t: TestContext, core: Core, engine: 'fast' | 'stock') {
  const id = `diff${randomBytes(5).toString('hex')}`;
  await cluster.api.create(manifest('Namespace', id));
  const corpus = join(ROOT, 'test/integration/differential');
  const targets = [{ type: 'playbook' as const, path: 'corpus.yml' }];
  const files = { 'corpus.yml': readFileSync(join(corpus, 'corpus.yml'), 'utf8') };
  const { dir, run, engine: started } = await rig(t, core, files, { engine, targets });
  cpSync(corpus, dir, { recursive: true });
  const heard = await run('corpus.yml', {
    kubeconfig: readFileSync(cluster.kubeconfig, 'utf8'),
    variables: [{ json: `{"ns":"${id}","text":"{{ 6 * 7 }}","big":9007199254740993}`, trusted: false }],
  });
  assert.equal(heard.failure, undefined);
  const names = { [started.workDir]: 'WORK', [dir]: 'DIR', [id]: 'NS' };
  const lines = readFileSync(join(dir, 'results.jsonl'), 'utf8').trim().split('\n');
  const objects = await Promise.all(
    ['ConfigMap', 'Secret'].map((kind) => cluster.api.in(id).list(kind, 'corpus')),
  );
  return {
    heard,
    results: lines.map((line) => steady(JSON.parse(line), names)) as { task: string }[],
    objects: steady(objects.flat(), names) as unknown[],
  };
}

for (const core of ['oldest', 'newest'] as const) {
  test(`a playbook cannot tell the fast engine from the stock one, on the ${core} core`, async (t) => {
    const [fast, stock] = await Promise.all([runCorpus(t, core, 'fast'), runCorpus(t, core, 'stock')]);

    const differing = fast.results.flatMap((result, i) =>
      isDeepStrictEqual(result, stock.results[i]) ? [] : [patch(stock.results[i], result)],
    );
    assert.equal(differing.length, 0, differing.join('\n'));
    assert.equal(fast.results.length, stock.results.length);
    assert.deepEqual(fast.objects, stock.objects);
    assert.deepEqual(fast.heard.stats, stock.heard.stats);
    assert.equal(stock.objects.length, 5);

    // Equal results prove something only if the engines really took different paths.
    const started = fast.heard.events.filter(({ status }) => status === 'started');
    const meantStock = started.filter(({ task }) => task.includes('[stock]')).length;
    assert.deepEqual(fast.heard.paths, { fast: started.length - meantStock, stock: meantStock });
    assert.deepEqual(stock.heard.paths, { fast: 0, stock: started.length });
  });
}
