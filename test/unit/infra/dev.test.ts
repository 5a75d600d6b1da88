import assert from 'node:assert/strict';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Deeds } from '../../../functions/reconcile/children/deeds.js';
import { Echoes } from '../../../infra/dev/echoes.js';
import { runLine } from '../../../infra/dev/run-line.js';
import { Saves } from '../../../infra/dev/saves.js';
import { sortWords } from '../../../infra/dev/words.js';
import { put, scratch } from '../scratch.js';

test('the words after dev are a folder, flags of run, and a command', () => {
  const cases: [string, string, string, string][] = [
    ['', '.', '', ''],
    ['op --isolation none', 'op', '--isolation none', ''],
    ['--isolation none', '.', '--isolation none', ''],
    ['op -- --isolation none', 'op', '--isolation none', ''],
    ['-- make test', '.', '', 'make test'],
    ['op --zap-devel -- npm test -- --no-stand-in', 'op', '--zap-devel', 'npm test -- --no-stand-in'],
    ['op -- --zap-devel -- make', 'op', '--zap-devel', 'make'],
    ['op --', 'op', '', ''],
  ];
  for (const [line, ...expected] of cases) {
    const { dir, runArgs, command, standIn } = sortWords(line.split(' ').filter(Boolean));
    assert.deepEqual([dir, runArgs.join(' '), command.join(' '), standIn], [...expected, true], line);
  }
  assert.deepEqual(sortWords(['--no-stand-in', 'op']), {
    dir: 'op',
    standIn: false,
    runArgs: [],
    command: [],
  });
});

test("saves count however they are made, and editors' files, notes and reports do not", async (t) => {
  const tasks = 'roles/a/tasks/main.yml';
  const top = scratch(t, {
    [`op/${tasks}`]: '',
    'op/.git/x.yml': '',
    'op/site.yml': '',
    'shared/files/page': '',
  });
  const dir = join(top, 'op');
  const saves = new Saves(dir, assert.fail);
  t.after(() => saves.close());
  saves.include([join(top, 'shared')]);
  await saves.ready;

  const idle = [
    'README.md',
    'report.json',
    '.git/x.yml',
    'molecule/default/tasks/x.yml',
    'config/samples/a.yaml',
  ];
  const swaps = ['.main.yml.swp', 'main.yml~', '.#main.yml', '4913'].map((name) => `roles/a/tasks/${name}`);
  put(dir, Object.fromEntries([...idle, ...swaps].map((path) => [path, 'x'])));
  for (const text of ['first', 'second']) {
    put(dir, { 'roles/a/tasks/sedAb12': text });
    renameSync(join(dir, 'roles/a/tasks/sedAb12'), join(dir, tasks));
    assert.deepEqual(await saves.next(), [tasks]);
  }
  const until = async (path: string) => {
    for (let saved = await saves.next(); !saved.includes(path); saved = await saves.next());
  };
  put(top, { 'shared/files/page': 'x' });
  await until('../shared/files/page');
  put(dir, { 'roles/b/templates/.env': 'x' });
  await until('roles/b/templates/.env');
  rmSync(join(dir, 'site.yml'));
  await until('site.yml');
});

test('a file that each run writes stops causing reloads, until it is saved between runs', () => {
  const echoes = new Echoes();
  const counts = (file: string, duringRun: boolean, second: number) =>
    echoes.without([file], duringRun, second * 1000).length;
  assert.deepEqual(
    [0, 2, 4, 6, 8, 10, 12, 60].map((second) => counts('out.yml', true, second)),
    [1, 1, 1, 1, 1, 1, 0, 0],
  );
  assert.equal(counts('out.yml', false, 70), 1);
  for (let second = 100; second < 300; second += 15) assert.equal(counts('main.yml', true, second), 1);
});

test('a run is one line, however much it changed and whatever its error holds', () => {
  const deeds = new Deeds();
  const run = { time: '2026-01-01T00:00:00Z', kind: 'Site', name: 'a', cause: 'period', durationMs: 1240 };
  const line = (rest: object) =>
    runLine({ ...run, outcome: 'succeeded', changes: deeds.summary(), ...rest }, '/op');
  assert.match(line({}), /^\d\d:\d\d:00 Site a \S*succeeded\S* in 1\.2s \(period\): changed nothing$/);
  deeds.add('1', 'created', 'Job a');
  deeds.add('1', 'changed', 'Job a');
  deeds.add('2', 'deleted', 'Pod b');
  assert.match(line({ error: 'No.\n  \x1b[2J' }), /: created Job a; deleted Pod b\. No\. +\[2J$/);
  const waits = line({ outcome: 'waiting', waitingFor: "Task 'Ask' (/op/site.yml:4) waits" });
  assert.match(waits, /waiting.* Task 'Ask' \(site\.yml:4\) waits$/);
  for (let n = 3; n <= 25; n++) deeds.add(`${n}`, 'changed', `Secret s${n}`);
  assert.match(line({}), /Secret s20; and 5 more$/);
});
