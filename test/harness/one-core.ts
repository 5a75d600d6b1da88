import { test, type TestContext } from 'node:test';
import { CORE } from './tools.js';

/** In a file that runs on both cores: a test whose subject is neither Ansible nor kubernetes.core. */
export function testOnOneCore(name: string, body: (t: TestContext) => Promise<void>): void {
  if (CORE === 'newest') test(name, body);
}
