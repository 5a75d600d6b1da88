import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { renderWith } from '../../../harness/rendered.js';
import { ROOT } from '../../../harness/tools.js';

process.chdir(ROOT);

for (const example of readdirSync('knative').filter((name) => !name.includes('.'))) {
  test(`knative/${example} is what soloist render prints`, () => {
    const read = (name: string) => readFileSync(join('knative', example, name), 'utf8');
    const args = /soloist render (.+)/.exec(read('kustomization.yaml'))![1]!;
    const { text, notes } = renderWith(args.split(' '));
    assert.deepEqual(notes, []);
    assert.equal(
      read('rendered.yaml'),
      text,
      `Run: soloist render ${args} > knative/${example}/rendered.yaml`,
    );
  });
}
