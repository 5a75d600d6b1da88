import { createRequire } from 'node:module';

/** The path is the one from dist/. */
export function version(): string {
  return (createRequire(import.meta.url)('../../../package.json') as { version: string }).version;
}
