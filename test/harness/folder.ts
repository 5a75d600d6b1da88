import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parse, stringify } from 'yaml';
import { manifest, type Manifest } from './api.js';
import { ROOT } from './tools.js';

/** Text by path. Anything that is not a string is written as YAML. */
export type Files = Record<string, unknown>;

/** Removes the indentation that a template literal takes from the code around it. */
export function dedent(text: string): string {
  if (!text.startsWith('\n')) return text;
  const indent = /^ *(?=\S)/m.exec(text)?.[0] ?? '';
  return (
    text
      .slice(1)
      .replaceAll(new RegExp(`^${indent}`, 'gm'), '')
      .trimEnd() + '\n'
  );
}

/** A playbook of one play on localhost, from the YAML of its tasks. */
export function playbook(tasks: string): string {
  const head =
    '- hosts: localhost\n  gather_facts: false\n  collections: [kubernetes.core, operator_sdk.util]\n';
  return `${head}  tasks:\n${dedent(tasks).replaceAll(/^(?=.)/gm, '    ')}`;
}

export function writeFiles(dir: string, files: Files, placeholders: Record<string, string> = {}): void {
  for (const [name, content] of Object.entries(files)) {
    let text = typeof content === 'string' ? dedent(content) : stringify(content, { version: '1.1' });
    for (const [from, to] of Object.entries(placeholders)) text = text.replaceAll(from, to);
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** The files of an existing operator, moved to another group, and the kind of its first watch. */
export function regrouped(folder: string, group: string): { files: Files; kind: string; version: string } {
  const dir = resolve(ROOT, folder);
  const [watch] = parse(readFileSync(join(dir, 'watches.yaml'), 'utf8'));
  const variable = (name: string) => `_${name.replaceAll(/[.-]/g, '_')}_`;
  const files: Files = {};
  for (const name of readdirSync(dir, { recursive: true, encoding: 'utf8' })) {
    if (!statSync(join(dir, name)).isFile()) continue;
    files[name] = readFileSync(join(dir, name), 'utf8')
      .replaceAll(watch.group, group)
      .replaceAll(variable(watch.group), variable(group));
  }
  return { files, kind: watch.kind, version: watch.version };
}

/** A CRD that takes any content, and has a status subresource. */
export function crd(group: string, kind: string, { version = 'v1', scope = 'Namespaced' } = {}): Manifest {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return manifest('CustomResourceDefinition', `${plural}.${group}`, {
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  });
}
