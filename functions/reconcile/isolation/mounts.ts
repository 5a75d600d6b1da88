import { existsSync, readFileSync } from 'node:fs';

const TABLE = '/proc/self/mountinfo';

/** Where something is mounted. A device number would not tell: a volume is often a folder of the same disk. */
export function mountPoints(): string[] {
  if (!existsSync(TABLE)) return [];
  return readFileSync(TABLE, 'utf8')
    .split('\n')
    .flatMap((line) => line.split(' ')[4] ?? [])
    .map((path) =>
      path.replaceAll(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(parseInt(code, 8))),
    );
}
