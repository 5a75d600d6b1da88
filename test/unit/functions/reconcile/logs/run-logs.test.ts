import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { Masker } from '../../../../../functions/reconcile/logs/masker.js';
import { RunLogs } from '../../../../../functions/reconcile/logs/run-logs.js';
import { eventually } from '../../../../harness/eventually.js';
import { scratch } from '../../../scratch.js';

const widget = (name: string) => ({ apiVersion: 'a.b/v1', kind: 'Widget', namespace: 'north', name });

async function runs(logs: RunLogs, names: string[], keep: number, text = 'ok\n'): Promise<string[]> {
  const paths = [];
  for (const name of names) {
    const log = logs.open(widget(name), `run-${paths.length}`, keep, new Masker());
    log.write(Buffer.from(text));
    await log.close();
    paths.push(log.path);
  }
  return paths;
}

test('a log can be read during its run, and loses a secret that is learnt later', async (t) => {
  const masker = new Masker();
  const log = new RunLogs(scratch(t)).open(widget('w'), 'r', 1, masker);
  for (const byte of Buffer.from('größe hunter-two\n')) log.write(Buffer.from([byte]));
  await eventually(() => existsSync(log.path));
  masker.add('hunter-two');
  await log.close();
  assert.equal(readFileSync(log.path, 'utf8'), 'größe [redacted]\n');
});

test('a gigabyte without a newline leaves its head and its tail', async (t) => {
  const log = new RunLogs(scratch(t), { maxRunBytes: 10_000 }).open(widget('w'), 'r', 1, new Masker());
  const chunk = Buffer.alloc(64 * 1024, 'x');
  log.write(Buffer.from('head'));
  for (let count = 0; count < 16 * 1024; count += 1) log.write(chunk);
  log.write(Buffer.from('tail'));
  await log.close();
  const text = readFileSync(log.path, 'utf8');
  assert.match(text, /^headx+\n\[about 1073731832 bytes left out\]\nx+tail$/);
  assert.ok(text.length <= 10_000);
});

test('each resource keeps its newest logs, or all with zero', async (t) => {
  const logs = new RunLogs(scratch(t));
  assert.deepEqual((await runs(logs, ['a', 'b', 'a', 'a'], 2)).map(existsSync), [false, true, true, true]);
  assert.ok((await runs(logs, Array(30).fill('c'), 0)).every(existsSync));
});

test('the total cap evicts the oldest, also of an earlier process, and nothing else', async (t) => {
  const dir = scratch(t, { 'notes/mine.log': 'x' });
  const options = { maxTotalBytes: 30_000 };
  const text = 'x'.repeat(9000);
  const before = await runs(new RunLogs(dir, options), ['z', 'b', 'b'], 5, text);
  const logs = new RunLogs(dir, options);
  assert.deepEqual(logs.resources(), [widget('z'), widget('b')]);
  const after = await runs(logs, ['c', 'c'], 5, text);
  assert.deepEqual([...before, ...after].map(existsSync), [false, false, true, true, true]);
  assert.deepEqual(logs.resources(), [widget('b'), widget('c')]);
  for (const identity of logs.resources()) await logs.remove(identity);
  assert.deepEqual(readdirSync(dir), ['notes']);
});

test('any name gets a folder of its own, and a removed one stays removed', async (t) => {
  const dir = scratch(t);
  const logs = new RunLogs(dir);
  const names = ['a'.repeat(253), `${'a'.repeat(252)}b`, '../up', 'system:ü'];
  const paths = await runs(logs, names, 1);
  assert.ok(paths.every((path) => existsSync(path) && dirname(dirname(path)) === dir));
  const open = logs.open(widget(names[0]), 'r', 1, new Masker());
  await logs.remove(widget(names[0]));
  await open.close();
  assert.equal(readdirSync(dir).length, 3);
});

test('a folder that cannot be written is one warning', async (t) => {
  const warnings: string[] = [];
  const logs = new RunLogs(
    join(scratch(t, { file: '' }), 'file/logs'),
    {},
    { warn: (line) => warnings.push(line) },
  );
  await runs(logs, ['a', 'b'], 1);
  assert.equal(warnings.length, 1);
  assert.deepEqual(logs.resources(), []);
});
