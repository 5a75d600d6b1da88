/** The operators' images, and what a Pod of Soloist has logged. */
import { copyFile, cp } from 'node:fs/promises';
import { join } from 'node:path';
import { scratchDir } from '../../../infra/local/cache.js';
import { ROOT } from '../../harness/tools.js';
import { buildImage } from './images.js';
import type { TestNode } from './node.js';

export const PROBE_IMAGE = 'localhost/probe:test';
export const OPTIMIZATION_IMAGE = 'localhost/optimization:test';

const PROBE_DOCKERFILE = `
FROM soloist
COPY busybox /usr/local/bin/
COPY --chown=1001:0 probe/ \${HOME}/
RUN echo in-tmp >/tmp/shipped && echo in-var-tmp >/var/tmp/shipped && echo in-home >~/shipped
`;

/** Builds what the node does not have yet. The runner calls it first, so that no two files do the same work. */
export async function provideImages(node: TestNode): Promise<void> {
  const present = await node.ctr('images', 'list', '--quiet');
  if (!present.includes(OPTIMIZATION_IMAGE)) {
    const context = join(ROOT, 'examples/optimization');
    await node.importImage((await buildImage({ name: OPTIMIZATION_IMAGE, context })).archive);
  }
  if (!present.includes(PROBE_IMAGE)) {
    const { path: context } = await scratchDir('tests/probe-', 0o755);
    await cp(join(ROOT, 'test/pods/probe'), join(context, 'probe'), { recursive: true });
    await copyFile(join(node.address.debian, 'bin/busybox'), join(context, 'busybox'));
    const image = await buildImage({
      name: PROBE_IMAGE,
      context,
      dockerfile: PROBE_DOCKERFILE,
      clients: true,
    });
    await node.importImage(image.archive);
  }
}

export type LogLine = Record<string, any>;

export function parseLog(text: string): LogLine[] {
  return text
    .split('\n')
    .filter((line) => line.startsWith('{') && line.endsWith('}'))
    .map((line) => JSON.parse(line));
}

export function isolationLine(log: LogLine[]): string {
  return log.find(({ msg }) => msg.startsWith('Isolation: '))?.msg ?? 'none was logged';
}

/** The most runs that were active at one time. */
export function mostAtOnce(log: LogLine[]): number {
  let active = 0;
  let most = 0;
  for (const { msg } of log) {
    if (msg === 'run started') most = Math.max(most, ++active);
    if (msg === 'run finished') active--;
  }
  return most;
}
