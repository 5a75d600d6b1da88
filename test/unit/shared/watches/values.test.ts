import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { nearest } from '../../../../shared/nearest.js';
import { formatDuration, parseDuration } from '../../../../shared/watches/duration.js';
import { matches } from '../../../../shared/watches/selector.js';

test('durations are read as Go reads them', () => {
  const valid = {
    '0': 0,
    '-0s': 0,
    '90s': 9e4,
    '1h30m': 54e5,
    '1.5h': 54e5,
    '.5s': 500,
    '1.s': 1e3,
    '+1ms': 1,
    '-2m': -12e4,
    '1500µs': 1.5,
  };
  for (const [text, ms] of Object.entries(valid)) assert.equal(parseDuration(text), ms, text);
  for (const text of ['', '-', '5', '00', 's', '.s', '1d', '1S', ' 1s', '1h 2m', '1h2', '1e3s', '2562048h']) {
    assert.equal(parseDuration(text), undefined, text);
  }
});

test('durations are written short, and read back the same', () => {
  assert.deepEqual([0, 250, 1500, 36e6, 54e5].map(formatDuration), ['0s', '250ms', '1.5s', '10h', '1h30m']);
  fc.assert(
    fc.property(fc.integer(), (ms) => parseDuration(formatDuration(ms)) === ms),
    { seed: 1 },
  );
});

test('selectors', () => {
  const cases: (Record<string, string> | undefined)[] = [
    undefined,
    { constructor: 'a' },
    { constructor: '' },
    {},
  ];
  const expected = {
    In: [false, true, false, false],
    NotIn: [true, false, true, true],
    Exists: [false, true, true, false],
    DoesNotExist: [true, false, false, true],
  };
  for (const operator of ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const) {
    const selector = { matchLabels: {}, matchExpressions: [{ key: 'constructor', operator, values: ['a'] }] };
    assert.deepEqual(
      cases.map((labels) => matches(selector, labels)),
      expected[operator],
      operator,
    );
  }
  const empty = { matchLabels: { constructor: '' }, matchExpressions: [] };
  assert.deepEqual(
    cases.map((labels) => matches(empty, labels)),
    [false, false, true, false],
  );
  assert.ok(matches({ matchLabels: {}, matchExpressions: [] }, undefined));
});

test('the nearest word', () => {
  const known = ['keep', 'adopt', 'share', 'reconcilePeriod'];
  const expected = {
    kep: 'keep',
    adpot: 'adopt',
    SHARED: 'share',
    reconcile_period: known[3],
    period: known[3],
  };
  for (const [word, intent] of Object.entries(expected)) assert.equal(nearest(word, known), intent);
  for (const word of ['', 'x', 'banana']) assert.equal(nearest(word, known), undefined);
});
