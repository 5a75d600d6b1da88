#!/usr/bin/env node
import { exitCodeFor } from './exit-code.js';
import { buildProgram } from './program.js';

// A reader such as `head` may leave early.
process.stdout.on('error', () => undefined);
try {
  await buildProgram(process.argv).parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
// An idle connection or a timer must not keep a command that has finished alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
