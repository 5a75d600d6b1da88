import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { parseExact, stringifyExact } from '../../../../shared/yaml/exact-json.js';
import { SEED } from '../../values.js';

test('any value comes back as it was written, at the greatest depth that the API server stores', () => {
  fc.assert(
    fc.property(fc.json(), (inner) => {
      const text = `${'{"__proto__":['.repeat(5000)}1.50,${inner},9007199254740993${']}'.repeat(5000)}`;
      assert.equal(stringifyExact(parseExact(text)), text);
    }),
    { ...SEED, numRuns: 20 },
  );
});
