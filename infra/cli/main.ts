#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { exitCodeFor } from './exit-code.js';
import { buildProgram } from './program.js';

// undici's HTTP parser is WebAssembly. V8 would optimise it in the background, which costs a tenth of the CPU time of
// a start.
setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
// A reader such as `head` may leave early.
process.stdout.on('error', () => undefined);
try {
  await buildProgram(process.argv).parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
// An idle connection or a timer must not keep a command that has finished alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
