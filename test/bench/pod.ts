// The start from zero, in a `restricted` Pod on the image. Each timing has a new Pod, and is taken inside it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shlex';
import { EVENT_TYPE, eventFor, manifest, ROOT, type Scope } from '../harness/index.js';
import { buildImage } from '../pods/harness/images.js';
import { LocalNode } from '../pods/harness/local-node.js';
import { TestNode } from '../pods/harness/node.js';
import type { Pods } from '../pods/harness/pods.js';
import { requireRoot } from '../pods/harness/programs.js';
import { inTurns, shareOfPlain, type Row } from './measures.js';
import { WEBAPP } from './workload.js';

const IMAGE = 'localhost/webapp:bench';
const DOCKERFILE = 'FROM soloist\nCOPY watches.yaml ${HOME}/\nCOPY roles/ ${HOME}/roles/\n';
const WIDGET = { apiVersion: 'bench.example.com/v1', kind: 'Widget' };

export async function inPod(scope: Scope): Promise<Row[]> {
  const pods = await prepare(scope);
  const { theirs, ours } = await inTurns(
    5,
    (index) => plain(pods, `plain${index}`),
    (index) => serve(pods, `cold${index}`),
  );
  return [shareOfPlain('serve in a Pod, from start to first success', ours, theirs, 0.14)];
}

async function prepare(scope: Scope): Promise<Pods> {
  requireRoot();
  const local = await LocalNode.start();
  scope.after(() => local.stop());
  const node = new TestNode(local.address);
  const context = join(ROOT, WEBAPP.from);
  await node.importImage((await buildImage({ name: IMAGE, context, dockerfile: DOCKERFILE })).archive);
  await node.install(readFileSync(join(context, 'crd.yaml'), 'utf8'));
  const pods = await node.namespace(scope);
  const account = `--serviceaccount=${pods.namespace}:default`;
  await pods.kubectl(['create', 'clusterrolebinding', 'bench', '--clusterrole=cluster-admin', account]);
  return pods;
}

function plain(pods: Pods, name: string): Promise<number> {
  const variables = JSON.stringify({ ansible_operator_meta: { name, namespace: pods.namespace } });
  return timedInPod(
    pods,
    name,
    `echo '- {hosts: localhost, roles: [webapp]}' >plain.yml
    ansible-playbook -e ${quote(variables)} plain.yml`,
  );
}

/** Bash sends the event, since a program that had to start would take CPU from what is measured. */
async function serve(pods: Pods, name: string): Promise<number> {
  await pods.api.create(manifest(WIDGET, name, { spec: {} }));
  const body = JSON.stringify(eventFor({ ...WIDGET, namespace: pods.namespace }, name));
  const request = [
    ...[
      'POST / HTTP/1.1',
      'host: localhost',
      'content-type: application/json',
      `content-length: ${body.length}`,
    ],
    ...['ce-specversion: 1.0', `ce-id: ${name}`, 'ce-source: bench', `ce-type: ${EVENT_TYPE}`],
    ...['connection: close', '', body],
  ].join('\r\n');
  return timedInPod(
    pods,
    name,
    `exec 4< <(soloist serve 2>&1)
    grep -q '"msg":"ready"' <&4
    cat <&4 &
    exec 3<>/dev/tcp/127.0.0.1/8080
    printf %s ${quote(request)} >&3
    grep -qi '^soloist-outcome: succeeded' <&3`,
  );
}

async function timedInPod(pods: Pods, name: string, script: string): Promise<number> {
  const command = ['bash', '-ec', `start=$EPOCHREALTIME\n${script}\necho "from $start to $EPOCHREALTIME"`];
  await pods.create(name, { image: IMAGE, command }, { restartPolicy: 'Never' });
  const { exitCode, logs } = await pods.ended(name);
  assert.equal(exitCode, 0, logs);
  // The role's Deployment would leave the node a Pod to retry.
  await pods.api.delete('Deployment', name);
  const [, from, to] = /from ([\d.]+) to ([\d.]+)/.exec(logs)!;
  return (Number(to) - Number(from)) * 1000;
}
