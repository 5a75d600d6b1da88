// Joins source files and their libraries. Loading some 500 modules one by one is a third of what Node does at start.
import { readFile } from 'node:fs/promises';
import { relative } from 'node:path';
import { build } from 'esbuild';

/** Libraries in CommonJS form `require` Node's own modules. */
const REQUIRE =
  "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);";

/**
 * @param {import('esbuild').BuildOptions & { absWorkingDir: string }} options That folder is the top of the checkout.
 * @param {string} home An expression for the URL of a folder that is laid out like the checkout. A source file's
 *   `import.meta.url` names its place there, whichever chunk its code ends up in.
 */
export function bundle(options, home) {
  return build({
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    banner: { js: REQUIRE },
    plugins: [
      { name: 'own-place', setup: (plugin) => keepPlaces(plugin, options.absWorkingDir, home) },
      { name: 'lean-undici', setup: leaveOutOfUndici },
    ],
    ...options,
  });
}

/**
 * @param {import('esbuild').PluginBuild} plugin
 * @param {string} root
 * @param {string} home
 */
function keepPlaces(plugin, root, home) {
  plugin.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
    const place = `new URL(${JSON.stringify(relative(root, path))}, ${home}).href`;
    const source = await readFile(path, 'utf8');
    return { contents: source.replaceAll('import.meta.url', () => place), loader: 'ts' };
  });
}

/**
 * undici loads all its parts at once. We use its dispatchers and `request`, and the rest would be a tenth of a start.
 * @param {import('esbuild').PluginBuild} plugin
 */
function leaveOutOfUndici(plugin) {
  const namespace = 'left-out';
  plugin.onResolve({ filter: /^\.\/lib\/(web|mock|cache|interceptor)\// }, ({ importer }) =>
    importer.endsWith('node_modules/undici/index.js') ? { path: 'undici', namespace } : undefined,
  );
  // It makes one of these as it loads.
  plugin.onLoad({ filter: /./, namespace }, () => ({ contents: 'exports.CacheStorage = class {};' }));
}
