import assert from 'node:assert/strict';
import { test } from 'node:test';
import { nextConditions, type Phase } from '../../../../shared/resource/conditions.js';

const stats = { ok: 1, changed: 0, skipped: 0, failures: 0 };
const SUCCESS: Phase = { phase: 'concluded', stats };
const FAILURE: Phase = { phase: 'concluded', stats, failure: 'no' };
const RERUN: Phase = { phase: 'running', sameGeneration: true };
const EDITED: Phase = { phase: 'running', sameGeneration: false };

/** The nth phase happens at second n. Each condition as type, status, reason and the second of its transition. */
function after(...phases: Phase[]): string[] {
  const foreign = [
    { type: 'Ready', status: 'Unknown', reason: 'Theirs', lastTransitionTime: '1970-01-01T00:00:09Z' },
  ];
  const conditions = phases.reduce(
    (list, phase, second) => nextConditions(list, phase, 1, new Date(second * 1000)),
    foreign as any[],
  );
  assert.deepEqual(conditions[0], foreign[0]);
  return conditions
    .slice(1)
    .map(
      ({ type, status, reason, lastTransitionTime }) =>
        `${type} ${status} ${reason} ${lastTransitionTime.at(-2)}`,
    );
}

const TABLE: [string, Phase[], string[]][] = [
  ['a first run', [EDITED], ['Running True Running 0']],
  [
    'a success',
    [EDITED, SUCCESS],
    ['Running True Successful 0', 'Successful True Successful 1', 'Failure False Successful 1'],
  ],
  [
    'a rerun',
    [SUCCESS, RERUN],
    ['Running True Running 0', 'Successful True Successful 0', 'Failure False Successful 0'],
  ],
  [
    'a run after an edit',
    [SUCCESS, EDITED],
    ['Running True Running 0', 'Successful False Running 1', 'Failure False Successful 0'],
  ],
  [
    'a failure',
    [SUCCESS, FAILURE],
    ['Running False Failed 1', 'Successful False Failed 1', 'Failure True Failed 1'],
  ],
  [
    'a retry',
    [FAILURE, RERUN],
    ['Running True Running 1', 'Successful False Failed 0', 'Failure True Failed 0'],
  ],
];
for (const [title, phases, expected] of TABLE)
  test(`conditions of ${title}`, () => assert.deepEqual(after(...phases), expected));
