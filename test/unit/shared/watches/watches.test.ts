import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { UserError } from '../../../../shared/errors.js';
import { ExactNumber } from '../../../../shared/yaml/exact-json.js';
import { loadWatches } from '../../../../shared/watches/load.js';
import { printWatches } from '../../../../shared/watches/print.js';
import { project, put, WIDGET } from '../../scratch.js';

const FULL = `${WIDGET}  vars: {Size: 9007199254740993, on: "0o17", text: größe, list: [1.5, "no", null]}
  reconcilePeriod: 1h30m
  manageStatus: false
  watchDependentResources: false
  watchClusterScopedResources: true
  watchAnnotationsChanges: true
  snakeCaseParameters: false
  markUnsafe: false
  maxRunnerArtifacts: 3
  blacklist:
    - {version: v1, kind: Secret}
  selector:
    matchLabels: {Lane: blue}
    matchExpressions:
      - {key: tier, operator: In, values: [gold]}
  finalizer:
    name: example.com/tidy
    playbook: site.yml
    vars: {state: absent}
  soloist:
    concurrency: 2
    minScale: 1
    maxScale: 4
    execution: job
    timeout: 90s
    maxRetries: 0
    wakeOnStatus: [{group: apps, version: v1, kind: Deployment}]
    wakeOnRead: [{group: "", version: v1, kind: ConfigMap}]
    serviceAccount: tenant
`;

function refusal(action: () => unknown): string {
  try {
    action();
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
  assert.fail('the file was accepted');
}

test('defaults', (t) => {
  const { cwd, load } = project(t);
  const watch = {
    ...{ group: 'shop.example-co.com', version: 'v1', kind: 'Widget' },
    target: { type: 'role', path: join(cwd, 'roles/widget') },
    ...{ vars: {}, reconcilePeriodMs: 0, maxRunnerArtifacts: 20, blacklist: [] },
    ...{ manageStatus: true, watchDependentResources: true, snakeCaseParameters: true, markUnsafe: true },
    ...{ watchClusterScopedResources: false, watchAnnotationsChanges: false },
    selector: { matchLabels: {}, matchExpressions: [] },
    soloist: {
      ...{ concurrency: 1, minScale: 0, maxScale: 10, execution: 'service' },
      ...{ wakeOnStatus: [], wakeOnRead: [], exposeCredential: false },
    },
  };
  assert.deepEqual(load(WIDGET), { watches: [watch], warnings: [] });
  const empty =
    '  vars:\n  reconcilePeriod: 0\n  maxRunnerArtifacts: 0\n  finalizer:\n  selector: ~\n  soloist:\n';
  assert.deepEqual(load(WIDGET + empty), { watches: [watch], warnings: [] });
});

test('every key', (t) => {
  const { cwd, load } = project(t);
  assert.deepEqual(load(FULL).watches, [
    {
      ...{ group: 'shop.example-co.com', version: 'v1', kind: 'Widget' },
      target: { type: 'role', path: join(cwd, 'roles/widget') },
      vars: { Size: new ExactNumber('9007199254740993'), on: '0o17', text: 'größe', list: [1.5, 'no', null] },
      ...{ reconcilePeriodMs: 5_400_000, maxRunnerArtifacts: 3 },
      ...{
        manageStatus: false,
        watchDependentResources: false,
        snakeCaseParameters: false,
        markUnsafe: false,
      },
      ...{ watchClusterScopedResources: true, watchAnnotationsChanges: true },
      blacklist: [{ group: '', version: 'v1', kind: 'Secret' }],
      selector: {
        matchLabels: { Lane: 'blue' },
        matchExpressions: [{ key: 'tier', operator: 'In', values: ['gold'] }],
      },
      finalizer: {
        name: 'example.com/tidy',
        target: { type: 'playbook', path: join(cwd, 'site.yml') },
        vars: { state: 'absent' },
      },
      soloist: {
        ...{ concurrency: 2, minScale: 1, maxScale: 4, execution: 'job', timeoutMs: 90_000, maxRetries: 0 },
        wakeOnStatus: [{ group: 'apps', version: 'v1', kind: 'Deployment' }],
        wakeOnRead: [{ group: '', version: 'v1', kind: 'ConfigMap' }],
        ...{ serviceAccount: 'tenant', exposeCredential: false },
      },
    },
  ]);
});

test('a file as people save it resolves like the clean one', (t) => {
  const { load } = project(t);
  const clean = load(FULL);
  const forms = {
    crlf: FULL.replaceAll('\n', '\r\n'),
    cr: FULL.replaceAll('\n', '\r'),
    bom: `\ufeff${FULL}`,
    utf16: Buffer.from(`\ufeff${FULL}`, 'utf16le'),
    utf16be: Buffer.from(`\ufeff${FULL}`, 'utf16le').swap16(),
    booleans: FULL.replaceAll(': false', ': no').replaceAll(': true', ': True'),
    cases: FULL.replace(/^([- ]+)(\w+):/gm, (_all, indent, key) => `${indent}${key.toUpperCase()}:`),
    markers: `# watches\n---\n${FULL}---\n# nothing more\n`,
    merge: FULL.replace(
      'group: shop.example-co.com',
      '<<: [{group: shop.example-co.com, kind: Other}, {group: b}]',
    ),
    environment: FULL.replace('1h30m', '${HOURS}h$MINUTES'),
    yaml: printWatches(clean.watches, 'yaml', {}),
    json: printWatches(clean.watches, 'json', {}),
  };
  for (const [name, text] of Object.entries(forms)) {
    assert.deepEqual(load(text, { HOURS: '1', MINUTES: '30m' }), clean, name);
  }
});

test('an unset variable stays, and a value is not expanded again', (t) => {
  const { vars } = project(t).watch('  vars: {a: "$NOPE ${constructor}", b: "$SET", c: "5$ $1"}', {
    SET: '$SET',
  });
  assert.deepEqual(vars, { a: '${NOPE} ${constructor}', b: '$SET', c: '5$ $1' });
});

test('a finalizer with only vars runs the main target', (t) => {
  const watch = project(t).watch('  finalizer: {name: a.b/c, vars: {state: absent}}');
  assert.deepEqual(watch.finalizer?.target, watch.target);
});

test('roles are found where the Ansible Operator looks', (t) => {
  const { cwd, load } = project(t);
  const inCollection = 'c/ansible_collections/acme/shop/roles/cart';
  const inHome = `home/.ansible/collections/ansible_collections/acme/shop/roles/cart`;
  put(cwd, { 'a/widget/x': '', 'b/roles/widget/x': '', [`${inCollection}/x`]: '', [`${inHome}/x`]: '' });
  for (const [role, env, path] of [
    ['widget', { ANSIBLE_ROLES_PATH: `/nowhere:${cwd}/a:b` }, 'a/widget'],
    ['widget', { ANSIBLE_ROLES_PATH: 'b' }, 'b/roles/widget'],
    ['widget', { ANSIBLE_ROLES_PATH: '/nowhere' }, 'roles/widget'],
    ['./roles/widget/', {}, 'roles/widget'],
    [`${cwd}/a/widget`, {}, 'a/widget'],
    ['acme.shop.cart', { ANSIBLE_COLLECTIONS_PATH: '/nowhere:c' }, inCollection],
    ['acme.shop.cart', { HOME: `${cwd}/home` }, inHome],
  ] as const) {
    const { target } = load(WIDGET.replace('role: widget', `role: ${role}`), env).watches[0];
    assert.equal(target.path, join(cwd, path));
  }
  const elsewhere = WIDGET.replace('role: widget', 'role: /nowhere/roles/x');
  assert.equal(load(elsewhere, {}, false).watches[0].target.path, '/nowhere/roles/x');
});

test('a mistake has its line, its key and the likely intent', (t) => {
  const { load } = project(t);
  for (const [line, expected] of [
    ['reconcilePeriod: 30', /:5: reconcilePeriod: .*did you mean 30s\?/],
    ['reconcilePeriod: 2d', /did you mean 48h\?/],
    ['reconcilePeriod: 5 Minutes', /did you mean 5m\?/],
    ['reconcilePeriod: -1s', /must be a duration/],
    ['reconcilePeriod: ${PERIOD}', /PERIOD is not set/],
    ['manageStatus: "false"', /:5: manageStatus: .*remove the quotes/],
    ['manageStatus: flase', /did you mean false\?/],
    ['maxRunnerArtifacts: 1.5', /whole number/],
    ['vars:\u00a0x\n  markUnsafe: true', /:5: .*no-break space/],
    ['vars: [a]', /:5: vars: must be a map/],
    ['vars: {a: {{ b }}}', /:5: .*needs quotes/],
    ['vars: *gone', /:5: \*gone refers to no anchor/],
    ['vars: &self {a: *self}', /refers to no anchor/],
    ['playbook: sight.yml', /:5: playbook: not found at .*did you mean site.yml\?/],
    ['playbook: /opt/ansible/site.yml', /did you mean site.yml\?/],
    ['playbook: roles', /did you mean role\?/],
    ['blacklist: [Secret]', /blacklist\[0\]: must be a map/],
    ['finalizer: tidy', /finalizer: must be a map/],
    ['finalizer: {name: a.b/c}', /finalizer: needs a playbook, a role, or vars/],
    ['finalizer: {role: widget}', /finalizer.name: missing/],
    ['finalizer: {name: a.b/c, role: widgt, vars: {a: 1}}', /finalizer.role: .*did you mean widget\?/],
    ['selector: {matchExpressions: [{key: a, operator: in, values: [b]}]}', /did you mean In\?/],
    ['selector: {matchExpressions: [{key: a, operator: In}]}', /values: In needs/],
    ['selector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}', /takes no values/],
    ['selector: {matchLabels: {a: "b,c=d"}}', /selector.matchLabels.a: must be/],
    ['soloist: {serviceAcount: a}', /did you mean serviceAccount\?/],
    ['soloist: {serviceAccount: a, exposeCredential: true}', /exposeCredential: cannot go with/],
    ['soloist: {minScale: 11}', /above maxScale/],
    ['soloist: {concurrency: 0}', /soloist.concurrency: must be a whole number from 1/],
    ['soloist: {wakeOnRead: [{apiVersion: v1, kind: Secret}]}', /version: missing[^]*as two keys/],
    ['vars:\n\ta: 1', /:6: not valid YAML.*spaces/],
    [`vars: {}\n${WIDGET}`, /:6: kind: Widget .* already watched at line 1/],
  ] as const) {
    assert.match(
      refusal(() => load(`${WIDGET}  ${line}\n`)),
      expected,
    );
  }
  for (const text of ['', '# none', '[]', 'kind: Widget'])
    assert.match(
      refusal(() => load(text)),
      /list of watches/,
    );
  assert.match(
    refusal(() => load(Buffer.from('\n# größe', 'latin1'))),
    /:2: not UTF-8/,
  );
});

test('all mistakes come at once, at the lines of the file on disk', (t) => {
  const text = `${WIDGET}  vars: {a: "$LINES"}\n  markUnsafe: 2\n- version: v1\n  knd: Gadget\n`;
  const lines = refusal(() => project(t).load(text, { LINES: 'a\n    b\n    c' })).split('\n');
  assert.deepEqual(
    lines.map((line) => line.trim().split(';')[0]),
    [
      'watches.yaml has 3 mistakes:',
      'watches.yaml:6: markUnsafe: must be true or false, not "2"',
      'watches.yaml:7: this watch needs a playbook or a role',
      'watches.yaml:7: kind: missing',
      'warning: watches.yaml:8: knd: unknown key, ignored',
    ],
  );
});

test('what the Ansible Operator ignores is a warning', (t) => {
  const { load } = project(t);
  for (const [line, expected] of [
    ['  reconcile_period: 1s', /:5: reconcile_period: unknown key.*did you mean reconcilePeriod\?/],
    ['  timeout: 1s', /under soloist/],
    ['  selector: {lane: blue}', /under matchLabels/],
    ['  selector: {matchLabels: {a: yes}}', /yes is read as true/],
    ['  playbook: site.yml', /:4: role: ignored/],
    ['  kind: Gadget', /:5: kind: given twice/],
    ['  <<: {kind: Gadget}', /:3: kind: wins over the <</],
    ['  blacklist: [{group: apps/v1, kind: Deployment}]', /matches nothing/],
    [`---\n${WIDGET}`, /:5: only the first YAML document/],
  ] as const) {
    assert.match(load(WIDGET + line).warnings.join('\n'), expected);
  }
});

test('limits', (t) => {
  const { cwd, load } = project(t);
  const levels = Array.from(
    { length: 30 },
    (_, at) => `    a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]\n`,
  );
  for (const [text, expected] of [
    [`${WIDGET}  vars:\n    a0: &a0 x\n${levels.join('')}`, /aliases expand/],
    [`#${'x'.repeat(1024 * 1024)}`, /larger than 1 MiB/],
    [`${WIDGET}  vars: {a: ${'['.repeat(70)}${']'.repeat(70)}}`, /:5: nested more than 64/],
    [`\n${'['.repeat(1_000_000)}`, /:2: nested more than 64/],
    [']'.repeat(1_000_000), /:1: not valid YAML/],
    ['- '.repeat(400_000), /nested more than 64/],
    ['- a\n'.repeat(1001), /more than 1000 watches/],
    ['$BIG'.repeat(2000), /variables expand/],
  ] as const) {
    assert.match(
      refusal(() => load(text, { BIG: 'x'.repeat(1000) })),
      expected,
    );
  }
  assert.match(
    refusal(() => loadWatches('gone.yaml', { cwd, env: {} })),
    /no watches file.*--watches-file/,
  );
  assert.match(
    refusal(() => loadWatches('roles', { cwd, env: {} })),
    /is a folder/,
  );
});

test('a damaged file is read or refused, never a crash', (t) => {
  const { load } = project(t);
  const edit = fc.tuple(
    fc.nat(FULL.length),
    fc.nat(12),
    fc.constantFrom(...'\n\t:-[]{}&*!|>"#?% ', '<<: ', '---\n'),
  );
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
    const text = edits.reduce(
      (all, [at, cut, added]) => all.slice(0, at) + added + all.slice(at + cut),
      FULL,
    );
    try {
      return load(text).watches.length > 0;
    } catch (error) {
      return error instanceof UserError && /watches.yaml:[1-9]/.test(error.message);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test('secrets from the environment are printed as their variables', (t) => {
  const env = {
    DB_PASSWORD: 'hunter-two',
    X: 'tok-12345',
    DSN: 'pg://u:pw@db',
    IMAGE: 'shop:1.2',
    PIN_SECRET: '90210',
  };
  const vars = '  vars: {a: "x $DB_PASSWORD", apiToken: [$X], c: "$DSN", image: "$IMAGE", d: $PIN_SECRET}';
  const watch = project(t).watch(vars, env);
  assert.deepEqual(JSON.parse(printWatches([watch], 'json', env))[0].vars, {
    a: 'x ${DB_PASSWORD}',
    apiToken: ['${X}'],
    c: '${DSN}',
    image: 'shop:1.2',
    d: '${PIN_SECRET}',
  });
});

test('lines that continue at the indent of their key, tight comments and empty dashes change nothing', (t) => {
  const { load } = project(t);
  const loose = `-\n${WIDGET}  vars: {a: [1,\n  2], b: "x\n  y"}# note\n  blacklist:\n  -\n  # - {kind: Pod}\n-\n`;
  assert.deepEqual(load(loose), load(`${WIDGET}  vars: {a: [1, 2], b: x y}\n`));
});
