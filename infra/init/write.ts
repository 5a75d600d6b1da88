// Writes a set of files: all of them, or none.
import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  closeSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf, UserError } from '../../shared/errors.js';

export interface Change {
  /** Relative to the operator's folder. */
  path: string;
  content: string | Buffer;
  /** What the file holds, if the change adds to one. */
  before?: Buffer;
}

type Undo = (() => void)[];

export function writeAll(dir: string, changes: Change[]): void {
  const undo: Undo = [];
  for (const { path, content, before } of changes) {
    const file = resolve(dir, path);
    try {
      if (before) {
        replace(file, content);
        undo.push(() => replace(file, before));
      } else create(file, content, undo);
    } catch (error) {
      for (const step of undo.reverse()) step();
      throw new UserError(`Cannot write ${file}, so nothing was changed: ${messageOf(error)}`, 1);
    }
  }
}

function create(file: string, content: Change['content'], undo: Undo): void {
  makeFolder(dirname(file), undo);
  closeSync(openSync(file, 'wx'));
  undo.push(() => rmSync(file));
  writeFileSync(file, content);
}

function makeFolder(folder: string, undo: Undo): void {
  if (existsSync(folder)) return;
  makeFolder(dirname(folder), undo);
  mkdirSync(folder);
  undo.push(() => rmdirSync(folder));
}

/** By a rename, so that a full disk cannot leave half of the user's file. A link stays a link. */
function replace(link: string, content: Change['content']): void {
  const file = realpathSync(link);
  accessSync(file, constants.W_OK);
  const { mode, uid, gid } = statSync(file);
  const draft = `${file}.${process.pid}~`;
  try {
    writeFileSync(draft, content, { mode });
    chmodSync(draft, mode);
    if (process.getuid?.() === 0) chownSync(draft, uid, gid);
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
