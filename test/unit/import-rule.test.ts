import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ESLint } from 'eslint';
import { ROOT } from '../harness/tools.js';

const eslint = new ESLint({ cwd: ROOT, ruleFilter: ({ ruleId }) => ruleId === 'soloist/layers' });

const CASES: [string, string, boolean][] = [
  ['infra/operator/a.js', "import '../../functions/source/b.js'", true],
  ['functions/source/a.js', "import '../../shared/b.js'", true],
  ['shared/a.js', "import '../functions/source/b.js'", false],
  ['functions/source/a.js', "import('../reconcile/b.js')", false],
  ['functions/reconcile/http.js', "export * from '../source/b.js'", false],
  ['functions/reconcile/http.js', "import '../../infra/b.js'", false],
  ['functions/reconcile/proxy/a.js', "import '../../../shared/watches/b.js'", false],
  ['functions/reconcile/proxy/a.js', "import '../children/b.js'", false],
  ['functions/reconcile/children/a.js', "import '../proxy/b.js'", true],
  ['functions/reconcile/reconciler.js', "import './run/b.js'", true],
  ['functions/reconcile/run/a.js', "import '../reconciler.js'", false],
  ['functions/reconcile/run/a.js', "import '../handler.js'", true],
  ['functions/reconcile/reconciler.js', "import './ansible/b.js'", false],
  ['functions/reconcile/run/a.js', "import '../ansible/process/b.js'", false],
  ['functions/reconcile/plan/a.js', "import '../ansible/b.js'", false],
  ['functions/reconcile/ansible/a.js', "import '../run/b.js'", false],
  ['functions/reconcile/isolation/a.js', "import '../ansible/b.js'", false],
  ['functions/reconcile/unlisted/a.js', "import '../../../shared/b.js'", false],
  ['infra/operator/a.js', "import '../cli/flags.js'", false],
  ['infra/cli/commands/a.js', "import '../flags.js'", true],
  ['infra/cli/commands/a.js', "import '../program.js'", false],
  ['infra/cli/flags.js', "import './commands/a.js'", false],
  ['shared/watches/a.js', "import '../kube/b.js'", true],
  ['shared/kube/a.js', "import '../watches/b.js'", false],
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

const time = new ESLint({ cwd: ROOT, ruleFilter: ({ ruleId }) => /^no-restricted-[gpi]/.test(ruleId) });

for (const code of ['Date.now()', 'setTimeout(f, 1)', 'performance.now()', "import 'node:timers/promises'"]) {
  test(`a function may not ${code}`, async () => {
    const [result] = await time.lintText(code, { filePath: 'functions/source/a.js' });
    assert.match(result!.messages.map(({ message }) => message).join(), /Take a `Clock`/);
  });
}
