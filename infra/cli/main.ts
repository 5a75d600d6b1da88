#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { messageOf, UserError } from '../../shared/errors.js';
import { buildProgram } from './program.js';

function exitCodeFor(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const trace =
    !(error instanceof UserError) && process.env.SOLOIST_TRACE && error instanceof Error
      ? error.stack
      : undefined;
  process.stderr.write(`soloist: ${trace ?? messageOf(error)}\n`);
  return error instanceof UserError ? error.exitCode : 1;
}

// undici's HTTP parser is WebAssembly. Optimising it takes a background thread a tenth of all that a start costs.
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
