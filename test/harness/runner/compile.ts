import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundle } from '../../../infra/bundle.mjs';
import { ROOT } from '../tools.js';

/** Below node_modules, from where the packages that are left out can be found. */
const FOLDER = join(ROOT, 'node_modules/.cache', `soloist-tests-${process.pid}`);

const COUNTS = 'test/harness/runner/counts.ts';

/** Each file needs its own PATH and process group, and on Node 20 `--test` sets neither. So it is run as a program. */
export function commandFor(compiled: string, counts = compiledPath(COUNTS)): string[] {
  const reporters = ['spec', counts].flatMap((name) => [
    `--test-reporter=${name}`,
    '--test-reporter-destination=stdout',
  ]);
  return [process.execPath, '--enable-source-maps', ...reporters, compiled];
}

export function compiledPath(file: string): string {
  return join(FOLDER, file.replace(/\.ts$/, '.mjs'));
}

/** Compiles the test files at once, which spares each of their processes a loader. */
export async function compile(files: string[]): Promise<void> {
  process.once('exit', () => rmSync(FOLDER, { recursive: true, force: true }));
  await bundle(
    {
      absWorkingDir: ROOT,
      entryPoints: [COUNTS, ...files],
      outbase: '.',
      outdir: FOLDER,
      outExtension: { '.js': '.mjs' },
      splitting: true,
      external: ['esbuild', 'eslint'],
      sourcemap: true,
      sourcesContent: false,
    },
    JSON.stringify(pathToFileURL(ROOT).href),
  );
}
