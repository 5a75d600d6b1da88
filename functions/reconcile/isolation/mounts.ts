import { existsSync, readFileSync } from 'node:fs';

const TABLE = '/proc/self/mountinfo';

/** The mount points. Comparing device numbers would miss some, since a volume is often a folder on the same disk. */
export function mountPoints(): string[] {
  if (!existsSync(TABLE)) return [];
  return readFileSync(TABLE, 'utf8')
    .split('\n')
    .flatMap((line) => line.split(' ')[4] ?? [])
    .map((path) =>
      path.replaceAll(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(parseInt(code, 8))),
    );
}
