/** Operators' Dockerfiles: operator-sdk's on our base, and one that adds Soloist to a vendor's base. */
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test, type TestContext } from 'node:test';
import { stringify } from 'yaml';
import { debian } from '../../infra/image/debian.js';
import { scratchDir } from '../../infra/local/cache.js';
import { ANSIBLE, install } from '../../infra/local/tools.js';
import { conditionOf, crd, eventually, Hopeless, manifest, ownersOf, ROOT } from '../harness/index.js';
import { playbook, writeFiles, type Files } from '../harness/folder.js';
import { buildImage, storeImage, vendorImage, type OperatorImage } from './harness/images.js';
import { sharedNode } from './harness/node.js';
import { execute } from './harness/programs.js';

const GROUP = 'image.example.com';
const NOTE = { apiVersion: `${GROUP}/v1`, kind: 'Note' };
const ANY_UID = 1000670000;

const node = await sharedNode();
await node.api.create(crd(GROUP, NOTE.kind));
await eventually(() => node.kubectl(['wait', '--for=condition=Established', `crd/notes.${GROUP}`]));

async function folderWith(files: Files): Promise<string> {
  const { path } = await scratchDir('tests/image-', 0o755);
  writeFiles(path, files);
  return path;
}

/** Its playbook writes `data`, whose values are templates, to a ConfigMap. */
function operatorFiles(data: Record<string, string>, roles: string[] = []): Files {
  const metadata = { name: 'report', namespace: '{{ ansible_operator_meta.namespace }}' };
  const definition = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
  const tasks = [...roles.map((name) => ({ import_role: { name } })), { k8s: { definition } }];
  return {
    'watches.yaml': [{ group: GROUP, version: 'v1', kind: NOTE.kind, playbook: 'playbooks/note.yml' }],
    'playbooks/note.yml': playbook(stringify(tasks)),
  };
}

/** Runs the image's entrypoint under a uid that has no account, until it has reconciled one resource. */
async function reconcile(t: TestContext, operator: OperatorImage) {
  await node.importImage((await buildImage(operator)).archive);
  const pods = await node.namespace(t);
  await pods.kubectl([
    'create',
    'rolebinding',
    'all',
    '--clusterrole=cluster-admin',
    `--serviceaccount=${pods.namespace}:default`,
  ]);
  await pods.api.create(manifest(NOTE, 'first', { spec: {} }));
  await pods.create('operator', {
    image: operator.name,
    env: [{ name: 'WATCH_NAMESPACE', value: pods.namespace }],
    securityContext: { runAsUser: ANY_UID },
  });
  await pods.ready('operator');
  await eventually(async () => {
    await pods.ready('operator');
    const note = await pods.api.get(NOTE, 'first');
    const failure = conditionOf(note, 'Failure');
    if (failure?.status === 'True') throw new Hopeless(failure.message);
    return conditionOf(note, 'Successful')?.status === 'True';
  });
  const report = await pods.api.get('ConfigMap', 'report');
  assert.deepEqual(ownersOf(report), ['Note/first']);
  return { data: report.data, log: await pods.logs('operator') };
}

/** A collection with one role, as an archive that `ansible-galaxy` installs with no server. */
async function addCollectionArchive(context: string): Promise<void> {
  const galaxy = {
    namespace: 'example',
    name: 'tools',
    version: '1.0.0',
    readme: 'README.md',
    authors: ['-'],
  };
  const source = await folderWith({
    'galaxy.yml': galaxy,
    'README.md': '',
    'roles/mark/tasks/main.yml': [{ set_fact: { from_collection: 'installed' } }],
  });
  mkdirSync(join(context, 'vendor'));
  const galaxyProgram = join(await install(ANSIBLE), 'bin/ansible-galaxy');
  await execute(galaxyProgram, ['collection', 'build', `--output-path=${join(context, 'vendor')}`], source);
}

test("operator-sdk's Dockerfile, with the usual further steps, builds and reconciles", async (t) => {
  const context = await folderWith({
    ...operatorFiles(
      {
        roles: '{{ from_role }} {{ from_collection }}',
        files: "{{ lookup('pipe', 'echo $(cat /tmp/kept /var/tmp/kept ~/relative /opt/tool/file)') }}",
      },
      ['local', 'example.tools.mark'],
    ),
    'roles/local/tasks/main.yml': [{ set_fact: { from_role: 'copied' } }],
    'requirements.yml': { collections: [{ name: '/tmp/example-tools-1.0.0.tar.gz', type: 'file' }] },
  });
  await addCollectionArchive(context);
  const dockerfile = `
FROM soloist
COPY vendor/ /tmp/
COPY requirements.yml \${HOME}/requirements.yml
RUN ansible-galaxy collection install -r \${HOME}/requirements.yml \\
 && chmod -R ug+rwx \${HOME}/.ansible
COPY watches.yaml \${HOME}/watches.yaml
COPY roles/ \${HOME}/roles/
COPY playbooks/ \${HOME}/playbooks/
RUN echo tmp >"$(mktemp -d)/file" && mv /tmp/tmp.*/file /tmp/kept && echo var >/var/tmp/kept && echo home >relative
USER root
RUN mkdir /opt/tool && echo opt >/opt/tool/file && rm /tmp/*.tar.gz \\
 && chown -R \${USER_UID}:0 \${HOME} \${HOME}/.ansible && chmod -R g=u \${HOME}
USER \${USER_UID}
RUN test "$(stat -c %u:%g:%a roles/local/tasks/main.yml)" = 1001:0:664
`;
  const { data, log } = await reconcile(t, { name: 'dev.local/scaffold:test', context, dockerfile });
  assert.deepEqual(data, { roles: 'copied installed', files: 'tmp var home opt' });
  assert.match(log, /Isolation: folders/);
});

describe("the manual's Dockerfile for a vendor's base", () => {
  const manual = readFileSync(join(ROOT, 'docs/image.md'), 'utf8');
  const dockerfile = /```dockerfile\n(FROM vendor\n[^`]+)```/.exec(manual)![1]!;

  /** The vendor's image has kubernetes.core, and whatever `steps` add. */
  async function onVendor(files: Files, steps = '') {
    const context = await folderWith(files);
    const vendor = await storeImage({
      context,
      dockerfile: `FROM plain\nCOPY --from=soloist /usr/share/ansible /usr/share/ansible\n${steps}`,
      images: { plain: await vendorImage() },
    });
    return { context, images: { vendor } };
  }

  test("runs on that base's Python and Ansible", async (t) => {
    const files = operatorFiles({
      python: "{{ lookup('pipe', 'readlink -f ' ~ ansible_playbook_python) }}",
      uid: "uid {{ lookup('pipe', 'id -u') }}",
      node: "{{ lookup('pipe', 'command -v node || echo none') }}",
    });
    const operator = { name: 'dev.local/vendor:test', dockerfile, ...(await onVendor(files)) };
    const { data, log } = await reconcile(t, operator);
    assert.deepEqual(data, { python: '/usr/bin/python3.13', uid: `uid ${ANY_UID}`, node: 'none' });
    assert.match(log, /Isolation: exclusive/);
  });

  test('gets `folders` with --base, and keeps what the base had', async (t) => {
    const kept = 'echo $(tail -1 /etc/ansible/ansible.cfg; grep -c ^ansible: /etc/passwd; cat /opt/tool)';
    const steps = `
RUN mkdir -p /etc/ansible && printf '[defaults]\\nforks = 7\\n' >/etc/ansible/ansible.cfg && echo tool >/opt/tool \\
 && echo 'ansible:x:1001:0::/opt/ansible:/sbin/nologin' >>/etc/passwd
WORKDIR /opt/ansible`;
    const { data, log } = await reconcile(t, {
      name: 'dev.local/vendor-with-links:test',
      dockerfile: dockerfile
        .replace('/setup\n', '/setup --base\n')
        .replace(/^WORKDIR .*/m, 'WORKDIR /var/lib/soloist/shared/opt/ansible'),
      ...(await onVendor(operatorFiles({ kept: `{{ lookup('pipe', '${kept}') }}` }), steps)),
    });
    assert.deepEqual(data, { kept: 'forks = 7 1 tool' });
    assert.match(log, /Isolation: folders/);
  });
});

test('`setup` says what to change when it is used wrongly', async () => {
  const context = await folderWith({});
  const setup = '/usr/local/lib/soloist/setup';
  const copy = 'COPY --from=soloist /usr/local/lib/soloist /usr/local/lib/soloist';
  const images = { debian: await debian() };
  for (const [dockerfile, message] of [
    [`FROM soloist\nRUN ${setup}`, /needs root\. Put `USER root` before it/],
    [`FROM soloist\nUSER root\nRUN ${setup} --base`, /layout already\. Leave out --base/],
    [`FROM debian\n${copy}\nRUN ${setup}`, /Install ansible-core before this step/],
  ] as const)
    await assert.rejects(storeImage({ context, dockerfile, images }), message);
});
