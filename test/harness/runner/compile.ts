import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundle } from '../../../infra/bundle.mjs';
import { ROOT } from '../tools.js';

/** Below node_modules, from where the packages that are left out can be found. */
const FOLDER = join(ROOT, 'node_modules/.cache', `soloist-tests-${process.pid}`);

const RUN_FILE = 'test/harness/runner/run-file.ts';

/** The test's process inherits these. The last two spare it the optimising of undici's parser. */
const NODE_FLAGS = ['--enable-source-maps', '--no-wasm-dynamic-tiering', '--no-wasm-tier-up'];

export function commandFor(compiled: string): string[] {
  return [process.execPath, ...NODE_FLAGS, compiledPath(RUN_FILE), compiled];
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
      entryPoints: [RUN_FILE, ...files],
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
