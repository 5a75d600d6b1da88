/** `npm run test:pods [-- FILTER...]`: the files of test/pods, on one shared node. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { finished } from 'node:stream/promises';
import { UserError } from '../../../shared/errors.js';
import { ROOT } from '../../harness/tools.js';
import { LocalNode, type NodeAddress } from './local-node.js';
import { TestNode } from './node.js';
import { provideImages } from './operators.js';
import { requireRoot } from './programs.js';

const FILE_TIMEOUT_MS = 20 * 60_000;

async function main(filters: string[]): Promise<number> {
  requireRoot();
  const files = readdirSync(join(ROOT, 'test/pods'))
    .filter((name) => name.endsWith('.test.ts'))
    .filter((name) => filters.length === 0 || filters.some((filter) => `test/pods/${name}`.includes(filter)))
    .map((name) => join(ROOT, 'test/pods', name));
  if (files.length === 0)
    throw new UserError(`No file of test/pods has ${filters.join(' or ')} in its name.`);

  const node = await LocalNode.start();
  const { passed, failed } = await runFiles(files, node.address).finally(() => node.stop());
  console.log(`\nFinished in ${Math.round(process.uptime())} s.\n${passed} passed, ${failed} failed`);
  return failed > 0 || passed === 0 ? 1 : 0;
}

async function runFiles(files: string[], node: NodeAddress) {
  console.log('The node is ready. Building the images, which takes some minutes the first time.');
  await provideImages(new TestNode(node));
  process.env.SOLOIST_TEST_NODE = JSON.stringify(node);
  const counts = { passed: 0, failed: 0 };
  const concurrency = Number(process.env.SOLOIST_TEST_SLOTS) || 2;
  const events = run({ files, concurrency, timeout: FILE_TIMEOUT_MS });
  events.on('test:pass', ({ details, skip, todo }) => {
    if (details.type !== 'suite' && !skip && !todo) counts.passed++;
  });
  // A suite counts here, since it alone fails when one of its hooks does.
  events.on('test:fail', () => counts.failed++);
  const report = events.compose(new spec());
  report.pipe(process.stdout);
  await finished(report);
  return counts;
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exitCode = error.exitCode;
}
