import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pauseAfter, type Attempt } from '../../../../shared/kube/patience.js';

const answer = (status: number, wait?: string) => ({ answer: { status, headers: { 'retry-after': wait } } });

const TABLE: [string, Partial<Attempt>, number | undefined][] = [
  ['a success', answer(200), undefined],
  ['a conflict', answer(409), undefined],
  ['a 429 that says when', answer(429, '3'), 3000],
  ['a 429 that does not', answer(429), 1000],
  ['a 429 of a PATCH', { ...answer(429, '3'), method: 'PATCH' }, 3000],
  ['a 429 that asks for longer than a request may take', answer(429, '3600'), undefined],
  ['the tenth 429', { ...answer(429, '0'), number: 10 }, undefined],
  ['a 503 that says when', { ...answer(503, '2'), number: 2 }, 2000],
  ['a first 500', answer(500), 0],
  ['a second 500', { ...answer(500), number: 2 }, undefined],
  ['a 500 of a PATCH', { ...answer(500), method: 'PATCH' }, undefined],
  ['no answer', {}, 200],
  ['no answer to a PATCH', { method: 'PATCH' }, undefined],
  ['no answer, four times', { number: 4 }, undefined],
  ['no answer, nine times, where a run is at stake', { number: 9, insists: true }, 2000],
  ['no answer for half a minute', { number: 2, elapsedMs: 30_000, insists: true }, undefined],
];

for (const [title, attempt, pause] of TABLE) {
  test(`after ${title}: ${pause === undefined ? 'not again' : `again in ${pause} ms`}`, () =>
    assert.equal(pauseAfter({ method: 'PUT', number: 1, elapsedMs: 0, ...attempt }), pause));
}
