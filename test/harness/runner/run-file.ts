// Runs one test file with node:test's `run()`. The report goes to stderr, and the counts to stdout as JSON.
// Each file needs its own PATH and process group, and on Node 20 `run()` sets neither. So this is a process of its own.
import { resolve } from 'node:path';
import { finished } from 'node:stream/promises';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';

export interface Counts {
  passed: number;
  failed: number;
}

const file = resolve(process.argv[2]!);
const counts: Counts = { passed: 0, failed: 0 };
const faults: string[] = [];

const events = run({ files: [file] });
events.on('test:pass', ({ name, details, skip, todo }) => {
  if (skip !== undefined || todo !== undefined)
    faults.push(`"${name}" is skipped or to do, and every test must run.`);
  // A file without tests is reported as a passed test that has the file's name.
  else if (details.type !== 'suite' && resolve(name) !== file) counts.passed++;
});
// A crash arrives here too. A suite counts only if it failed by itself, as when one of its hooks throws.
events.on('test:fail', ({ details }) => {
  const { failureType } = details.error as { failureType?: string };
  if (details.type !== 'suite' || failureType !== 'subtestsFailed') counts.failed++;
});
const report = events.compose(new spec());
report.pipe(process.stderr);
await finished(report);

if (counts.passed + counts.failed + faults.length === 0) faults.push('This file holds no test.');
for (const fault of faults) console.error(fault);
console.log(JSON.stringify({ ...counts, failed: counts.failed + faults.length }));
