import { resolve } from 'node:path';
import { quote } from 'shlex';
import { namesOf, type Wanted } from '../../init/names.js';
import { scaffold } from '../../init/scaffold.js';
import { writeAll } from '../../init/write.js';
import { note } from '../output.js';

export type InitFlags = Wanted;

/** Writes an operator for one kind into `dir`, or adds the kind to the operator that is there. */
export function init(dir: string, flags: InitFlags): number {
  const folder = resolve(dir);
  const { changes, notes, sample } = scaffold(folder, namesOf(flags));
  writeAll(folder, changes);
  for (const { path, before } of changes)
    process.stdout.write(`${before ? 'extended' : 'created '} ${path}\n`);
  for (const text of notes) note(text);
  const enter = folder === process.cwd() ? '' : `cd ${quote(dir)} && `;
  note(`\nTo try it, run \`${enter}soloist dev\`, and apply ${sample} from a second terminal.`);
  return 0;
}
