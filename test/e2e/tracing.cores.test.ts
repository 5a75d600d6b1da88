import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, sharedCluster } from '../harness/index.js';
import { testOnOneCore } from '../harness/one-core.js';
import { startSink } from '../harness/sink.js';

const cluster = await sharedCluster();

const TASKS = `
  - name: Store the password of {{ owner }}
    k8s:
      definition:
        apiVersion: v1
        kind: Secret
        metadata: {name: "{{ owner }}", namespace: "{{ ansible_operator_meta.namespace }}"}
        stringData: {password: correct-horse}
  - fail: {msg: "{{ owner }} is not known"}
    tags: soloist_permanent
`;

/** OTLP's JSON, with each span's attributes and those of its process as one plain object. */
function spansIn(requests: { body: string }[]): any[] {
  const plain = (attributes: any[]) =>
    Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
  return requests
    .flatMap(({ body }) => JSON.parse(body).resourceSpans)
    .flatMap(({ resource, scopeSpans }) =>
      scopeSpans[0].spans.map((span: any) => ({
        ...span,
        ...plain([...resource.attributes, ...span.attributes]),
      })),
    );
}

test('one change is one trace, which is sent before the processes end and holds no value', async (t) => {
  const collector = await startSink(t, (response) => response.writeHead(200).end('{}'));
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_HEADERS: 'api-key=open-sesame',
    OTEL_SERVICE_NAME: 'widgets',
    OTEL_BSP_SCHEDULE_DELAY: '3600000',
  };
  const operator = await cluster.operator(t, { tasks: TASKS });
  const served = await operator.start(['serve'], { env });
  const source = await operator.start(['source', `--sink=${served.url}`], { env });
  await operator.create('a', { owner: 'marguerite' });
  const [run] = await served.exactly(1, 'a');
  assert.equal(collector.requests.length, 0);
  assert.deepEqual(await Promise.all([source.stop(), served.stop()]), [0, 0]);

  assert.equal(collector.requests[0]!.headers['api-key'], 'open-sesame');
  assert.doesNotMatch(collector.requests.map(({ body }) => body).join(), /marguerite|correct-horse|sesame/);
  const spans = spansIn(collector.requests).filter(({ traceId }) => traceId === run!.trace_id);
  const named = (name: string) => spans.find((span) => span.name === name);
  const wayTo = (span: any): string[] =>
    span.parentSpanId
      ? [...wayTo(spans.find(({ spanId }) => spanId === span.parentSpanId)), span.name]
      : [span.name];
  const toRun = [`due ${operator.kind}`, 'send event', `process ${operator.kind}`, `run ${operator.kind}`];
  const create = named('POST /api/v1/namespaces/{namespace}/secrets');
  assert.deepEqual(wayTo(create), [...toRun, 'Store the password of {{ owner }}', create.name]);
  assert.equal(create['http.response.status_code'], 201);
  assert.deepEqual(wayTo(spans.find(({ name }) => name.endsWith('/status'))).slice(0, -1), toRun);

  const failed = named('fail');
  assert.deepEqual(
    [failed['code.file.path'], failed['code.line.number']],
    [`${operator.dir}/playbook.yml`, 12],
  );
  assert.deepEqual(
    spans.filter(({ status }) => status.code === 2).map(({ name }) => name),
    ['fail', toRun[3]],
  );
  const ends = [named(toRun[0]!), named(toRun[3]!)];
  assert.deepEqual(
    ends.map((span) => ['service.name', 'soloist.role', 'soloist.resource.name'].map((key) => span[key])),
    [
      ['widgets', 'source', 'a'],
      ['widgets', 'function', 'a'],
    ],
  );
  const ofRun = served.logs.filter((line) => line.run === run!.run);
  assert.ok(ofRun.length > 3 && ofRun.every((line) => line.trace_id === run!.trace_id));
});

testOnOneCore('a collector that never answers holds up neither runs nor the end', async (t) => {
  const collector = await startSink(t, () => undefined);
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_TIMEOUT: '3600000',
    OTEL_BSP_SCHEDULE_DELAY: '1',
  };
  const operator = await cluster.operator(t);
  const soloist = await operator.start(['run'], { env });
  await operator.create('a');
  await eventually(() => collector.requests.length > 0);
  assert.equal(collector.requests[0]!.headers['content-type'], 'application/x-protobuf');
  await operator.create('b');
  await operator.reaches('b', 'Successful');
  const [first, second] = await soloist.runs(2);
  assert.notEqual(first!.trace_id, second!.trace_id);
  assert.equal(await soloist.stop(), 0);
});
