import { execFile } from 'node:child_process';
import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { basename, delimiter, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { messageOf, UserError } from '../../../../shared/errors.js';
import type { Place } from '../../isolation/paths.js';

export interface Command {
  file: string;
  args: string[];
}

/** The command that starts our Python side, with the interpreter and flags of the `ansible-playbook` on PATH. */
export async function pythonCommand(place: Place): Promise<Command> {
  const program = findOnPath('ansible-playbook', place);
  if (!program) {
    throw new UserError(
      'ansible-playbook is not on PATH. Install ansible-core 2.17 to 2.20 ' +
        '(`pip install ansible-core kubernetes`), or add its folder to PATH.',
    );
  }
  const { file, args } = fromScript(program, place) ?? (await fromVersion(program, place));
  return { file, args: [...args, fileURLToPath(new URL('../python/main.py', import.meta.url))] };
}

function findOnPath(name: string, { cwd, env }: Place): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .map((folder) => resolve(cwd, folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

function fromScript(program: string, place: Place): Command | undefined {
  const [first = '', second = ''] = readFileSync(program, 'utf8').split('\n', 2);
  // pip writes this second line when the interpreter's path is too long for a shebang, or holds a space.
  const exec = /^'''exec' (?:"([^"$`]+)"|'([^']+)'|([^\s"'$`]+)) "\$0"/.exec(second);
  let words = first.startsWith('#!') ? first.slice(2).trim().split(/\s+/) : [];
  if (exec) words = [exec[1] ?? exec[2] ?? exec[3] ?? ''];
  if (basename(words[0] ?? '') === 'env') words = words.slice(words[1] === '-S' ? 2 : 1);
  const [name = '', ...args] = words;
  const file = /^(platform-)?(python|pypy)/.test(basename(name)) ? findOnPath(name, place) : undefined;
  return file ? { file, args } : undefined;
}

/** For a shim or a wrapper script, whose Python we can learn only by running it. */
async function fromVersion(program: string, place: Place): Promise<Command> {
  const remedy = "Put the folder of Ansible's own ansible-playbook first on PATH.";
  const { stdout } = await promisify(execFile)(program, ['--version'], place).catch((error: unknown) => {
    throw new UserError(`${program} does not start: ${messageOf(error).trim()}\n${remedy}`);
  });
  const file = /^\s*python version = .*\((\/.+)\)$/m.exec(stdout)?.[1];
  if (!file) throw new UserError(`\`${program} --version\` does not name its Python. ${remedy}`);
  return { file, args: [] };
}

export function startFailure(python: string, stderr: string): UserError {
  const lines = stderr.trim().split('\n');
  const cause = lines.find((line) => line.startsWith('ERROR')) ?? lines.at(-1);
  return new UserError(
    `Ansible does not start under ${python}: ${cause || 'it ended without a word'}\n` +
      'Check that `ansible-playbook --version` works in this folder and environment.',
  );
}
