import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { findCrds } from '../../../../infra/local/crds.js';
import { stringifyExact } from '../../../../shared/yaml/exact-json.js';
import { crd, writeFiles, type Files } from '../../../harness/folder.js';

function folderOf(t: TestContext, files: Files): string {
  const dir = mkdtempSync(join(tmpdir(), 'crds-'));
  t.after(() => rmSync(dir, { recursive: true }));
  writeFiles(dir, files);
  return dir;
}

test("finds each CRD once, and leaves out patches, templates and roles' own", (t) => {
  const dir = folderOf(t, {
    'config/crd/bases/widget.yaml': crd('a.io', 'Widget', { version: 'v2' }),
    'config/crd/patches/webhook.yaml': { ...crd('a.io', 'Patch'), spec: { conversion: {} } },
    'deploy/all.yml': `kind: Namespace\n---\n${JSON.stringify(crd('a.io', 'Widget'))}\n---\n`,
    'chart/crd.yaml': '{{- if .Values.crd }}\nkind: CustomResourceDefinition\n{{- end }}\n',
    'roles/web/files/crd.yaml': crd('a.io', 'Shipped'),
    '.elsewhere/crd.yaml': crd('a.io', 'Linked'),
  });
  symlinkSync('.elsewhere/crd.yaml', join(dir, 'linked.yaml'));
  symlinkSync('absent', join(dir, 'dangling.yaml'));
  assert.deepEqual(findCrds(dir), [crd('a.io', 'Linked'), crd('a.io', 'Widget')]);
});

test('a CRD that is not valid YAML is named, with the line', (t) => {
  const dir = folderOf(t, { 'crd.yaml': 'kind: CustomResourceDefinition\nspec: a: b\n' });
  assert.throws(() => findCrds(dir), /crd\.yaml seems to hold a CRD.*line 2/);
});

test('CRDs are read as kubectl reads them', (t) => {
  const yaml = `kind: CustomResourceDefinition
metadata: {name: a}
spec:
  versions: [{served: yes, mode: 0644,
  maximum: 9223372036854775807}]
  scope: Cluster
  scope: "Namespaced"# the last one wins
`;
  const dir = folderOf(t, {
    'b.json': JSON.stringify(crd('a.io', 'B')),
    'c.YAML': { kind: 'List', items: [crd('a.io', 'C')] },
  });
  writeFileSync(join(dir, 'a.yaml'), `\ufeff${yaml}`, 'utf16le');
  const [first, ...others] = findCrds(dir);
  assert.equal(
    stringifyExact(first!.spec),
    '{"versions":[{"served":true,"mode":420,"maximum":9223372036854775807}],"scope":"Namespaced"}',
  );
  assert.deepEqual(others, [crd('a.io', 'B'), crd('a.io', 'C')]);
});
