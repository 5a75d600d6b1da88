import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { parseRecord } from '../../../../shared/records/record.js';

test('a record that release 0.1.0 wrote opens whole', () => {
  const text = readFileSync(new URL('record-0.1.0.json', import.meta.url), 'utf8');
  assert.deepEqual(parseRecord(text), JSON.parse(text));
});
