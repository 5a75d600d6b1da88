import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { UserError } from '../errors.js';
import { isNamespaceName, isObjectName } from '../kube/names.js';
import type { Headers } from '../kube/transport.js';
import { groupOf } from '../kube/objects.js';
import type { TraceContext } from '../tracer.js';

export const EVENT_TYPE = 'dev.soloist.reconcile.v1';
export const MAX_EVENT_BYTES = 4 * 1024 * 1024;
export const OUTCOME_HEADER = 'Soloist-Outcome';
/** A Trigger can filter on attributes only, so the watched kind is repeated in this extension. */
export const KIND_ATTRIBUTE = 'soloistkind';

export type Outcome = 'succeeded' | 'failed' | 'waiting' | 'unchanged' | 'duplicate' | 'gone' | 'skipped';

export type Answer =
  | { status: 204; outcome: Outcome }
  | { status: 202 }
  | { status: 400 | 413 | 429 | 503; message: string };

const optionalText = z
  .string()
  .nullish()
  .transform((text) => text || undefined);
const dataSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: optionalText,
  name: z.string(),
  reason: optionalText,
  ifDue: z.boolean().nullish(),
  revision: optionalText,
});
const objectSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: optionalText }),
});
const attributesSchema = z.object({
  specversion: z.literal('1.0'),
  id: z.string().min(1),
  source: z.string().min(1),
  type: z.string().min(1),
});

const traceSchema = z.object({ traceparent: z.string(), tracestate: z.string().optional() });

export interface EventData {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  reason?: string;
  ifDue?: boolean | null;
  revision?: string;
}

export interface ReconcileEvent {
  source: string;
  id: string;
  data: EventData;
  /** Whose child the function's span is. The tracer checks it. */
  trace?: TraceContext;
}

/** An event on the wire. */
export interface Message {
  headers: Headers;
  body: string;
}

/** With a release, only that release's Trigger matches it. */
export function kindAttribute(
  { apiVersion, kind }: { apiVersion: string; kind: string },
  release?: string,
): string {
  return `${apiVersion}/${kind}${release ? `@${release}` : ''}`;
}

export function forRelease({ headers, body }: Message, release: string | undefined): Message {
  const attribute = encodeURI(kindAttribute(JSON.parse(body) as EventData, release));
  return { headers: { ...headers, [`ce-${KIND_ATTRIBUTE}`]: attribute }, body };
}

/** Knative follows the HTTP headers. The extension outlasts a hop that drops them, such as a JobSink. */
export function inTrace({ headers, body }: Message, trace: TraceContext = {}): Message {
  const extension = Object.entries<string>({ ...trace }).map(
    ([name, value]) => [`ce-${name}`, value] as const,
  );
  return { headers: { ...headers, ...trace, ...Object.fromEntries(extension) }, body };
}

export function encodeEvent(source: string, data: EventData, id: string = randomUUID()): Message {
  return {
    headers: {
      'content-type': 'application/json',
      'ce-specversion': '1.0',
      'ce-type': EVENT_TYPE,
      'ce-source': encodeURI(source),
      'ce-id': encodeURI(id),
      [`ce-${KIND_ATTRIBUTE}`]: encodeURI(kindAttribute(data)),
    },
    body: JSON.stringify(data),
  };
}

/** Reads binary and structured mode. Throws a UserError that says what is wrong. */
export function decodeEvent({ headers, body }: Message): ReconcileEvent {
  const structured = /^application\/cloudevents\+json/i.test(String(headers['content-type']));
  const envelope = structured ? parseJson(body) : binaryAttributes(headers);
  const { id, source, type } = check(
    attributesSchema,
    envelope,
    'Not a CloudEvent 1.0, in binary or structured mode',
  );
  const data = dataOf(type, () => (structured ? structuredData(envelope) : parseJson(body)));
  if (!isObjectName(data.name, groupOf(data.apiVersion))) {
    throw new UserError(
      'data.name is not a name that Kubernetes accepts: use lower-case letters, digits, "-" and ".".',
    );
  }
  if (data.namespace !== undefined && !isNamespaceName(data.namespace)) {
    throw new UserError(
      'data.namespace is not a name that Kubernetes accepts: use lower-case letters, digits and "-".',
    );
  }
  return { id, source, data, ...traceOf(headers, envelope) };
}

/** The last hop's span, unless that is in another trace than the event. */
function traceOf(headers: Headers, envelope: unknown): Pick<ReconcileEvent, 'trace'> {
  const [hop, own] = [headers, envelope].map((carrier) => traceSchema.safeParse(carrier).data);
  const idOf = (context?: TraceContext): string | undefined => context?.traceparent?.split('-')[1];
  const trace = own && idOf(own) !== idOf(hop) ? own : hop;
  return trace ? { trace } : {};
}

function dataOf(type: string, payload: () => unknown): EventData {
  if (type === EVENT_TYPE) return check(dataSchema, payload(), 'Wrong data');
  if (type.startsWith('dev.knative.apiserver.ref.')) {
    const { apiVersion, kind, namespace, name } = check(dataSchema, payload(), 'Wrong data');
    return { apiVersion, kind, namespace, name, ifDue: true };
  }
  if (type.startsWith('dev.knative.apiserver.resource.')) {
    const { apiVersion, kind, metadata } = check(objectSchema, payload(), 'Wrong data');
    return { apiVersion, kind, ...metadata, ifDue: true };
  }
  throw new UserError(`Wrong event type ${JSON.stringify(type.slice(0, 100))}. Send ${EVENT_TYPE}.`);
}

function binaryAttributes(headers: Headers): unknown {
  return Object.fromEntries(
    Object.keys({ ...attributesSchema.shape, ...traceSchema.shape }).map((name) => [
      name,
      percentDecoded(headers[`ce-${name}`]),
    ]),
  );
}

function percentDecoded(value: Headers[string]): unknown {
  try {
    return typeof value === 'string' ? decodeURIComponent(value) : value;
  } catch {
    return value;
  }
}

function structuredData(envelope: unknown): unknown {
  const { data, data_base64: encoded } = envelope as { data?: unknown; data_base64?: unknown };
  return typeof encoded === 'string' ? parseJson(Buffer.from(encoded, 'base64').toString()) : data;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new UserError(
      'Wrong data: the body is not JSON. Send {"apiVersion", "kind", "namespace", "name"}.',
    );
  }
}

function check<T>(schema: z.ZodType<T>, value: unknown, title: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new UserError(`${title}. ${problems.join('; ')}.`);
}
