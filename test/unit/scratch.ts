import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { TestContext } from 'node:test';
import { loadWatches } from '../../shared/watches/load.js';

export function put(dir: string, files: Record<string, string | Buffer>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}

/** A folder with these files, which goes with the test. */
export function scratch(t: TestContext, files: Record<string, string | Buffer> = {}): string {
  const dir = mkdtempSync(join(tmpdir(), 'soloist-unit-'));
  t.after(() => rmSync(dir, { recursive: true, force: true }));
  put(dir, files);
  return dir;
}

export const WIDGET = '- group: shop.example-co.com\n  version: v1\n  kind: Widget\n  role: widget\n';

/** An operator's folder, and a way to load any watches file in it. */
export function project(t: TestContext) {
  const cwd = scratch(t, { 'roles/widget/tasks/main.yml': '[]', 'site.yml': '[]' });
  const load = (text: string | Buffer, env = {}, checkPaths = true) => {
    put(cwd, { 'watches.yaml': text });
    return loadWatches('watches.yaml', { cwd, env, checkPaths });
  };
  return { cwd, load, watch: (extra = '', env = {}) => load(WIDGET + extra, env).watches[0] };
}
