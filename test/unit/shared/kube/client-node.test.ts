// The source imports files that @kubernetes/client-node does not promise to keep, so its version is pinned.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../../../harness/tools.js';

const NAME = '@kubernetes/client-node';
const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

test('the version that is installed is the one exact version that package.json names', () => {
  assert.equal(
    JSON.parse(read('package.json')).dependencies[NAME],
    JSON.parse(read(`node_modules/${NAME}/package.json`)).version,
  );
});

test('each private file that the source imports is there', () => {
  const imported = ['functions', 'shared', 'infra']
    .flatMap((top) => readdirSync(join(ROOT, top), { recursive: true }).map((file) => `${top}/${file}`))
    .filter((file) => file.endsWith('.ts'))
    .flatMap((file) => read(file).match(/@kubernetes\/client-node\/[\w/.]+/g) ?? []);
  assert.notEqual(imported.length, 0);
  assert.deepEqual(
    imported.filter((file) => !existsSync(join(ROOT, 'node_modules', file))),
    [],
  );
});
