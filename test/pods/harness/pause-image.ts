import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PAUSE_IMAGE } from './node-config.js';
import { execute } from './programs.js';

/** Writes the image that holds a Pod's namespaces open, which no registry is here to give. Returns the archive's path. */
export async function writePauseImage(dir: string, debian: string): Promise<string> {
  const folder = join(dir, 'pause');
  await mkdir(folder);
  await execute('tar', ['-cf', 'layer.tar', '-C', join(debian, 'usr/bin'), 'catatonit'], folder);
  const digest = createHash('sha256').update(await readFile(join(folder, 'layer.tar')));
  const files = {
    'config.json': {
      os: 'linux',
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      config: { Entrypoint: ['/catatonit', '-P'], User: '65535' },
      rootfs: { type: 'layers', diff_ids: [`sha256:${digest.digest('hex')}`] },
    },
    'manifest.json': [{ Config: 'config.json', RepoTags: [PAUSE_IMAGE], Layers: ['layer.tar'] }],
  };
  for (const [name, value] of Object.entries(files))
    await writeFile(join(folder, name), JSON.stringify(value));
  await execute('tar', ['-cf', 'image.tar', 'layer.tar', ...Object.keys(files)], folder);
  return join(folder, 'image.tar');
}
