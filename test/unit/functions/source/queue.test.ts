import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Queue } from '../../../../functions/source/queue.js';
import { SEED } from '../../values.js';

function queueOf(capacity: number) {
  const clock = { now: 0 };
  const started: [string, number][] = [];
  const queue = new Queue<string>({
    capacity,
    now: () => clock.now,
    start: (item, waited) => started.push([item, waited]),
  });
  return { queue, started, clock };
}

test('a change goes ahead of a periodic run, and waiting is timed from the first asking', () => {
  const { queue, started, clock } = queueOf(1);
  queue.want('busy', true);
  queue.want('periodic', false);
  queue.want('changed', false);
  clock.now = 7;
  queue.want('changed', true);
  queue.drop('busy');
  queue.drop('changed');
  assert.deepEqual(started, [
    ['busy', 0],
    ['changed', 7],
    ['periodic', 7],
  ]);
});

test('however items come back, none starves and the capacity holds', () => {
  fc.assert(
    fc.property(
      fc.array(fc.boolean(), { minLength: 1, maxLength: 20 }),
      fc.integer({ min: 1, max: 4 }),
      (urgent, capacity) => {
        const { queue, started, clock } = queueOf(capacity);
        urgent.forEach((isUrgent, item) => queue.want(`${item}`, isUrgent));
        for (let done = 0; done < 5 * urgent.length; done++) {
          assert.ok(started.length - done <= capacity);
          const [item] = started[done]!;
          clock.now++;
          queue.want(item, urgent[Number(item)]!);
        }
        assert.equal(new Set(started.map(([item]) => item)).size, urgent.length);
      },
    ),
    SEED,
  );
});

test('none has a second turn while another still waits for its first', () => {
  const { queue, started, clock } = queueOf(2);
  const items = Array.from({ length: 30 }, (_, index) => `${index}`);
  for (const item of items) queue.want(item, true);
  for (let done = 0; done < items.length; done++) {
    clock.now++;
    queue.want(started[done]![0], false);
  }
  assert.deepEqual(
    started.slice(0, items.length).map(([item]) => item),
    items,
  );
});
