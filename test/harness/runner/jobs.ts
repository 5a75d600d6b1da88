import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, type Core } from '../tools.js';
import { commandFor, compiledPath } from './compile.js';

export interface Job {
  /** What filters match, and what is printed. */
  name: string;
  /** The test file, unless it is a linter. */
  file?: string;
  command: string[];
  type: 'lint' | 'unit' | 'cluster';
  core: Core;
  /** It mostly waits, so it starts at once and takes no slot. */
  idle: boolean;
}

const LINTERS: Record<string, string[]> = {
  // With a larger young generation, V8 collects far less often.
  eslint: ['node', '--max-semi-space-size=128', 'node_modules/.bin/eslint', '--max-warnings=0', '.'],
  // The native compiler takes a tenth of the time. ESLint needs the other, for its API.
  tsc: ['node_modules/@typescript/native/bin/tsc'],
  oxfmt: ['oxfmt', '--check'],
  ruff: ['ruff', 'check', '.'],
  'ruff-format': ['ruff', 'format', '--check', 'functions', 'infra'],
  mypy: ['mypy'],
  actionlint: ['actionlint'],
};

const LONGEST = /\/scale\/|\/(differential\.cores|install|dev|test-command|tutorial)\.test|lint:eslint/;

/** Every job whose name holds one of the filters, the long ones first so that the slots end together. */
export function plan(filters: string[]): Job[] {
  const lint = Object.entries(LINTERS).map(([name, command]): Job => {
    return { name: `lint:${name}`, command, type: 'lint', core: 'newest', idle: false };
  });
  const tests = ['integration', 'e2e', 'unit'].flatMap(filesIn).flatMap(jobsOf);
  const all = [...tests, ...lint];
  return [...new Set([...all.filter(({ name }) => LONGEST.test(name)), ...all])].filter(
    ({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)),
  );
}

function filesIn(suite: string): string[] {
  return readdirSync(join(ROOT, 'test'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.startsWith(`${suite}/`) && path.endsWith('.test.ts'))
    .map((path) => `test/${path}`)
    .sort();
}

function jobsOf(file: string): Job[] {
  const asked = process.env.SOLOIST_TEST_CORE as Core | undefined;
  const cores: Core[] = file.includes('.cores.') ? ['newest', 'oldest'] : ['newest'];
  return (asked ? [asked] : cores).map((core) => ({
    name: core === 'oldest' ? `${file} (oldest core)` : file,
    file,
    command: commandFor(compiledPath(file)),
    type: file.startsWith('test/unit/') ? 'unit' : 'cluster',
    core,
    idle: file.includes('.idle.'),
  }));
}
