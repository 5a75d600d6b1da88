import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ESLint } from 'eslint';
import { ROOT } from '../harness/tools.js';

const eslint = new ESLint({ cwd: ROOT, ruleFilter: ({ ruleId }) => ruleId === 'soloist/layers' });

const CASES: [string, string, boolean][] = [
  ['infra/cli/a.js', "import '../../functions/source/b.js'", true],
  ['functions/source/a.js', "import '../../shared/b.js'", true],
  ['shared/a.js', "import '../functions/source/b.js'", false],
  ['functions/source/a.js', "import('../reconcile/b.js')", false],
  ['functions/reconcile/a.js', "export * from '../source/b.js'", false],
  ['functions/reconcile/a.js', "import '../../infra/b.js'", false],
  ['functions/reconcile/proxy/a.js', "import '../../../shared/watches/b.js'", false],
  ['infra/a.js', "import '../test/harness/b.js'", false],
];

for (const [filePath, code, allowed] of CASES) {
  test(`${filePath} may${allowed ? '' : ' not'} ${code}`, async () => {
    const [result] = await eslint.lintText(code, { filePath });
    assert.deepEqual(
      result!.messages.map(({ ruleId }) => ruleId),
      allowed ? [] : ['soloist/layers'],
    );
  });
}

const syntax = new ESLint({ cwd: ROOT, ruleFilter: ({ ruleId }) => ruleId === 'no-restricted-syntax' });

for (const [code, allowed] of [
  ["const { default: pretty } = await import('pino-pretty')", true],
  ["const { createServer } = await import('node:https')", true],
  ["const { run } = await import('./run.js')", true],
  ["const { build } = await import('pino-pretty')", false],
  ["(await import('selfsigned')).generate()", false],
] as const) {
  test(`the source may${allowed ? '' : ' not'} ${code}`, async () => {
    const [result] = await syntax.lintText(code, { filePath: 'infra/a.js' });
    assert.equal(result!.messages.length, allowed ? 0 : 1);
  });
}
