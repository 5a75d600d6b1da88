import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Profile } from '../../../../../functions/reconcile/ansible/profile.js';

function slowest(results: [line: number, ms: number, stockBecause?: string][]) {
  const profile = new Profile();
  for (const [line, ms, stockBecause] of results) {
    const task = { task: `task ${line}`, action: 'debug', path: `main.yml:${line}` };
    profile.add({ ...task, status: 'started' });
    profile.add({ ...task, status: 'ok', ms, stockBecause });
  }
  return profile.slowest();
}

const twenty = (why?: string) =>
  Array.from({ length: 20 }, (_, line): [number, number, string?] => [line, 100 + line, why]);

test('a task that runs again is one row, which keeps the reason of any of its runs', () => {
  assert.deepEqual(
    slowest([
      [1, 2.4],
      [2, 3],
      [1, 2.4, 'it has become'],
      [1, 2.4],
    ]),
    [
      { task: 'task 1', path: 'main.yml:1', times: 3, ms: 7, stockBecause: 'it has become' },
      { task: 'task 2', path: 'main.yml:2', times: 1, ms: 3 },
    ],
  );
});

test('beyond the ten slowest, a task is shown only if it left the fast path while others stayed', () => {
  const mixed = slowest([...twenty(), [99, 1, 'it has async']]);
  assert.deepEqual(
    mixed.map(({ ms }) => ms),
    [119, 118, 117, 116, 115, 114, 113, 112, 111, 110, 1],
  );
  assert.equal(slowest(twenty('--ansible-engine is stock')).length, 10);
});
