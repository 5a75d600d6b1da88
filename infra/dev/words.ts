import { Command } from 'commander';
import { operatorFlags } from '../cli/flags.js';
import type { OperatorFlags } from '../operator/options.js';

const NO_STAND_IN = '--no-stand-in';

export interface Words {
  dir: string;
  standIn: boolean;
  /** For `soloist run`. */
  runArgs: string[];
  /** Empty if there is none. */
  command: string[];
}

/** Sorts the words after `dev`. The command begins at the first `--` that no flag follows. */
export function sortWords(words: string[]): Words {
  const split = words.findIndex((word, at) => word === '--' && !words[at + 1]?.startsWith('-'));
  const ours = split < 0 ? words : words.slice(0, split);
  const rest = ours.filter((word) => word !== '--' && word !== NO_STAND_IN);
  const dir = rest[0]?.startsWith('-') ? undefined : rest.shift();
  return {
    dir: dir ?? '.',
    standIn: !ours.includes(NO_STAND_IN),
    runArgs: rest,
    command: split < 0 ? [] : words.slice(split + 1),
  };
}

/** The flags as `soloist run` will read them. A wrong one is reported before a cluster is started. */
export function runFlagsOf(runArgs: string[]): OperatorFlags {
  const run = new Command('run')
    .exitOverride()
    .showHelpAfterError('`soloist dev --help` and `soloist run --help` list the flags.');
  return operatorFlags(run, runArgs).parse(runArgs, { from: 'user' }).opts<OperatorFlags>();
}
