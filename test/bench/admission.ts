// What a validating playbook of three tasks adds to `kubectl apply`.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { admitting } from '../harness/admission.js';
import { manifest, playbook, type Scope, type TestCluster } from '../harness/index.js';
import { atLeast, inTurns, seconds, timed, type Row } from './measures.js';
import { Workload } from './workload.js';

const PAUSE_MS = 300;
const VALIDATE = `
  - k8s_info: {kind: ConfigMap, namespace: "{{ ansible_operator_meta.namespace }}", name: "{{ settings }}"}
    register: found
  - assert: {that: found.resources | length > 0}
  - assert: {that: "size <= found.resources[0].data.most | int"}
`;

export async function admission(cluster: TestCluster, scope: Scope): Promise<Row[]> {
  const workload = await Workload.create(cluster, scope);
  const operator = await cluster.operator(scope, {
    watch: {
      selector: { matchLabels: { reviewed: 'true' } },
      soloist: { admission: { validate: 'validate.yml' } },
    },
    files: { 'validate.yml': playbook(VALIDATE) },
  });
  await operator.api.create(manifest('ConfigMap', 'limits', { data: { most: '3' } }));
  const { soloist } = await admitting(scope, operator);
  const apply = async (index: number, reviewed: boolean) => {
    const fields = {
      metadata: { labels: { reviewed: `${reviewed}` } },
      spec: { settings: 'limits', size: 2 },
    };
    const text = JSON.stringify(manifest(operator, `${reviewed}-${index}`, fields));
    await sleep(PAUSE_MS);
    return timed(() => operator.kubectl(['apply', '-f', '-'], text));
  };
  let reviews = 0;
  const { theirs: plain, ours: added } = await inTurns(
    3,
    (index) => workload.plain(`plain${index}`),
    async (index) => {
      reviews++;
      const bare = await apply(index, false);
      return (await apply(index, true)) - bare;
    },
    5,
  );
  assert.equal(soloist.logs.filter(({ outcome }) => outcome === 'allowed').length, reviews);
  const figure = `${seconds(added)} against ${seconds(plain)}: 1/${(plain / added).toFixed(0)} of a plain run`;
  return [
    { measure: 'what three validating tasks add to kubectl apply', figure, ...atLeast(plain / added, 50) },
  ];
}
