import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { z } from 'zod';
import { messageOf } from '../../../../shared/errors.js';
import type { Place } from '../../isolation/paths.js';
import { pythonCommand, startFailure } from './interpreter.js';
import type { Installation } from './invocation.js';

export const installationSchema = z.object({
  python: z.string(),
  core: z.string(),
  collections: z.record(z.string(), z.string()),
  rolesPath: z.array(z.string()),
  configFile: z.string().optional(),
  differences: z.array(z.string()),
});

/** What `Engine.installation` would be, without starting an engine. */
export async function describeAnsible({ cwd, env }: Place): Promise<Installation> {
  const { file, args } = await pythonCommand({ cwd, env });
  const { stdout } = await promisify(execFile)(file, [...args, 'describe'], { cwd, env }).catch(
    (error: unknown) => {
      throw startFailure(file, messageOf(error));
    },
  );
  return installationSchema.parse(JSON.parse(stdout.trim().split('\n').at(-1) ?? ''));
}
