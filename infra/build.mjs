// Compiles the source into dist/ and puts the files that Ansible loads beside it. Types are checked by `npm run lint`.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import process from 'node:process';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [tsc, '--noCheck'], { stdio: 'inherit' });
cpSync('functions', 'dist/functions', {
  recursive: true,
  filter: (path) => !/(\.ts|__pycache__)$/.test(path),
});
chmodSync('dist/infra/cli/main.js', 0o755);
