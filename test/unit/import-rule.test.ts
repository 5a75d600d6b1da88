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
