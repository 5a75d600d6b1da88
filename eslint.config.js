import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { relative, resolve, dirname } from 'node:path';
import typescript from 'typescript-eslint';

/** What each part of the source may import from this repository. The first entry that holds a file applies. */
const LAYERS = [
  { part: 'shared/', may: ['shared/'] },
  {
    part: 'functions/reconcile/proxy/',
    may: ['functions/reconcile/proxy/', 'shared/'],
    but: 'shared/watches/',
  },
  { part: 'functions/reconcile/', may: ['functions/reconcile/', 'shared/'] },
  { part: 'functions/source/', may: ['functions/source/', 'shared/'] },
  { part: 'infra/', may: ['infra/', 'functions/', 'shared/', 'package.json'] },
];

/** Unlike `no-restricted-imports`, this resolves the path, and sees `import()` too. */
const layers = {
  create(context) {
    const fromRoot = (path) => relative(import.meta.dirname, path);
    const layer = LAYERS.find(({ part }) => fromRoot(context.filename).startsWith(part));
    const check = ({ source }) => {
      if (!layer || typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
      const target = fromRoot(resolve(dirname(context.filename), source.value));
      const barred = layer.but !== undefined && target.startsWith(layer.but);
      if (!barred && layer.may.some((part) => target.startsWith(part))) return;
      context.report({ node: source, message: `${layer.part} may not import ${target}.` });
    };
    return { 'ImportDeclaration, ImportExpression, ExportAllDeclaration, ExportNamedDeclaration': check };
  },
};

export default defineConfig(
  { ignores: ['dist/'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    plugins: { soloist: { rules: { layers } } },
    rules: {
      'soloist/layers': 'error',
      complexity: ['error', { max: 15, variant: 'modified' }],
      'max-depth': ['error', 4],
      eqeqeq: ['error', 'smart'],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['{functions,shared,infra}/**/*.ts'],
    extends: [typescript.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
  {
    files: ['{functions,shared,infra}/**/*.{js,ts}'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          // client-node is an ES module.
          selector: `ImportExpression[source.value=/^(?![.]|node:|@kubernetes)/]:not(VariableDeclarator[id.properties.length=1][id.properties.0.key.name='default'] > AwaitExpression > *)`,
          message:
            'In the build, `import()` of a CommonJS package gives only `default`: write `const { default: name } = await import(…)`.',
        },
      ],
    },
  },
  // Tests reach into objects of any shape.
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
