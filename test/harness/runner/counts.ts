// What a test file's process comes to: a reporter that node:test calls inside it, and the reading of its line outside.
import type { TestEvent } from 'node:test/reporters';

export interface Counts {
  passed: number;
  failed: number;
}

export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const counts: Counts = { passed: 0, failed: 0 };
  for await (const { type, data } of events) {
    if (type === 'test:pass' && (data.skip !== undefined || data.todo !== undefined)) {
      counts.failed++;
      yield `"${data.name}" is skipped or to do, and every test must run.\n`;
    } else if (type === 'test:pass' && data.details.type !== 'suite') counts.passed++;
    else if (type === 'test:fail') {
      // A suite counts only if it failed by itself, as when one of its hooks throws.
      const { failureType } = data.details.error as { failureType?: string };
      if (data.details.type !== 'suite' || failureType !== 'subtestsFailed') counts.failed++;
    }
  }
  yield `\nCounted: ${JSON.stringify(counts)}\n`;
}

/** `fault` is a failure of the file that none of its tests has reported. */
export function countsIn(stdout: string, exitCode: number | null): Counts & { fault?: string } {
  const counts = JSON.parse(/^Counted: (.*)$/m.exec(stdout)?.[1] ?? '{"passed":0,"failed":0}') as Counts;
  if (counts.failed > 0) return counts;
  if (exitCode !== 0) return { ...counts, failed: 1, fault: `This file failed, with exit code ${exitCode}.` };
  if (counts.passed > 0) return counts;
  return { ...counts, failed: 1, fault: 'This file holds no test, or ended before its tests did.' };
}
