import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDir } from '../../infra/local/cache.js';
import { ROOT } from './tools.js';

/**
 * Variables with which Ansible's stock path does the same for far less CPU: Python keeps what it has compiled, and the
 * controller does not look for its worker's result a thousand times a second. They serve one core.
 */
export async function thriftyStockPath(): Promise<Record<string, string>> {
  const { path } = await scratchDir('tests/stock-', 0o755);
  cpSync(join(ROOT, 'test/harness/sitecustomize.py'), join(path, 'sitecustomize.py'));
  writeFileSync(join(path, 'ansible.cfg'), '[defaults]\ninternal_poll_interval = 0.02\n');
  return { PYTHONPATH: path, ANSIBLE_CONFIG: join(path, 'ansible.cfg') };
}
