import { createRequire } from 'node:module';

/** The path is relative to the built file in dist/, not to this one. */
export function version(): string {
  return (createRequire(import.meta.url)('../../../package.json') as { version: string }).version;
}
