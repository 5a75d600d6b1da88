import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, UserError } from '../errors.js';
import { textOf } from '../yaml/decode.js';

const MAX_BYTES = 1024 * 1024;

export type Environment = Readonly<Record<string, string | undefined>>;

export interface WatchesText {
  /** With the environment substituted. */
  text: string;
  /** The line of the file on disk that an offset into `text` came from. */
  lineAt(offset: number): number;
}

export function readText(file: string, cwd: string, env: Environment): WatchesText {
  const lines = decode(file, readBounded(file, resolve(cwd, file))).split('\n');
  const starts: number[] = [];
  let text = '';
  let added = 0;
  const substitute = (_reference: string, braced?: string, bare?: string): string => {
    const name = braced ?? bare ?? '';
    const value = (Object.hasOwn(env, name) ? env[name] : undefined) ?? `\${${name}}`;
    added += value.length;
    if (added > MAX_BYTES) throw new UserError(`${file}: its variables expand to more than 1 MiB`);
    return value;
  };
  for (const line of lines) {
    starts.push(text.length);
    text += `${line.replace(/\$(?:\{([^${}]+)\}|([A-Za-z_]\w*))/g, substitute)}\n`;
  }
  return {
    text: text.slice(0, -1),
    lineAt: (offset) => starts.findLastIndex((start) => start <= offset) + 1,
  };
}

/** Reads rather than asks for the size, since the file may be a pipe or a device. */
function readBounded(file: string, path: string): Buffer {
  const buffer = Buffer.allocUnsafe(MAX_BYTES + 1);
  let length = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    for (let count = 1; count > 0 && length < buffer.length; length += count) {
      count = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
  } catch (error) {
    throw new UserError(unreadable(path, error));
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  if (length > MAX_BYTES) {
    throw new UserError(
      `${file}: larger than 1 MiB, the limit for a watches file; move large vars into the role`,
    );
  }
  return buffer.subarray(0, length);
}

function unreadable(path: string, error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') {
    return `There is no watches file at ${path}. Run this in the operator's folder, or give --watches-file.`;
  }
  if (code === 'EISDIR') return `${path} is a folder. Give --watches-file the watches.yaml itself.`;
  return `Cannot read the watches file ${path}: ${messageOf(error)}`;
}

/** Refuses a file in an encoding that would be misread. */
export function decode(file: string, bytes: Buffer): string {
  const text = textOf(bytes);
  const bad = isUtf8(bytes) ? text.indexOf('\0') : text.indexOf('\ufffd');
  if (bad < 0) return text;
  throw new UserError(
    `${file}:${text.slice(0, bad).split('\n').length}: not UTF-8 text; save the file as UTF-8`,
  );
}
