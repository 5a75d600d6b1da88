// Reads and edits Kubernetes' protobuf without its schemas. Two facts make that possible: every kind has its
// metadata in field 1, and fields that are appended to a message are merged into it.
import type { Metadata, OwnerReference } from '../../../shared/kube/objects.js';
import type { Edit } from './ownership.js';

const MAGIC = Buffer.from('k8s\0');
const ENVELOPE = { raw: 2 };
const OBJECT = { metadata: 1 };
const METADATA = { name: 1, resourceVersion: 6, labels: 11, annotations: 12, ownerReferences: 13 };
const REFERENCE = { kind: 1, name: 3, uid: 4, apiVersion: 5 };
const SECRET = { data: 2, stringData: 4 };
const DELETE_OPTIONS = { preconditions: 2 };
const PRECONDITIONS = { uid: 1 };
const LENGTH_DELIMITED = 2;

/** Throws on bytes that are not such a message. */
export function readMetadata(body: Buffer): Partial<Metadata> {
  const metadata = Buffer.concat(fieldsOf(rawOf(body), OBJECT.metadata));
  const map = (field: number): Record<string, string> =>
    Object.fromEntries(fieldsOf(metadata, field).map((entry) => [textOf(entry, 1), textOf(entry, 2)]));
  return {
    name: textOf(metadata, METADATA.name) || undefined,
    resourceVersion: textOf(metadata, METADATA.resourceVersion) || undefined,
    labels: map(METADATA.labels),
    annotations: map(METADATA.annotations),
    ownerReferences: fieldsOf(metadata, METADATA.ownerReferences).map((reference) => ({
      apiVersion: textOf(reference, REFERENCE.apiVersion),
      kind: textOf(reference, REFERENCE.kind),
      name: textOf(reference, REFERENCE.name),
      uid: textOf(reference, REFERENCE.uid),
    })),
  };
}

/** The values of a Secret, in the shape that they have in JSON. Returns undefined for other bytes. */
export function readSecret(body: Buffer): object | undefined {
  const values = (number: number, encoding: BufferEncoding): object => ({
    ...fieldsOf(rawOf(body), number).map((entry) => fieldsOf(entry, 2).at(-1)?.toString(encoding)),
  });
  try {
    return { data: values(SECRET.data, 'base64'), stringData: values(SECRET.stringData, 'utf8') };
  } catch {
    return undefined;
  }
}

/** Makes DeleteOptions hold for one UID only. Other bytes stay as they are, for the API server to refuse. */
export function appendUidPrecondition(body: Buffer, uid: string): Buffer {
  try {
    return appended(body, field(DELETE_OPTIONS.preconditions, field(PRECONDITIONS.uid, uid)));
  } catch {
    return body;
  }
}

/** Appending cannot remove or change an owner, so such an edit is made by a patch after the write. */
export function appendMetadata(
  body: Buffer,
  { ownerReferences = [], annotations = {}, resourceVersion }: Edit,
): Buffer {
  const listed = new Set(readMetadata(body).ownerReferences?.map(({ uid }) => uid));
  const added = [
    ...ownerReferences.filter(({ uid }) => !listed.has(uid)).map(encodeReference),
    ...Object.entries(annotations).map(([key, value]) =>
      field(METADATA.annotations, field(1, key), field(2, value ?? '')),
    ),
    ...(resourceVersion ? [field(METADATA.resourceVersion, resourceVersion)] : []),
  ];
  return appended(body, field(OBJECT.metadata, Buffer.concat(added)));
}

function appended(body: Buffer, fields: Buffer): Buffer {
  const envelope = [...walk(body.subarray(MAGIC.length))].map(({ number, value, whole }) =>
    number === ENVELOPE.raw ? field(number, value, fields) : whole,
  );
  return Buffer.concat([MAGIC, ...envelope]);
}

function encodeReference(reference: OwnerReference): Buffer {
  const fields = Object.entries(REFERENCE).map(([name, number]) =>
    field(number, reference[name as keyof typeof REFERENCE]),
  );
  return field(METADATA.ownerReferences, ...fields);
}

function rawOf(body: Buffer): Buffer {
  const raw =
    body.subarray(0, MAGIC.length).equals(MAGIC) &&
    fieldsOf(body.subarray(MAGIC.length), ENVELOPE.raw).at(-1);
  if (!raw) throw new Error('not a Kubernetes protobuf envelope');
  return raw;
}

function textOf(message: Buffer, number: number): string {
  return fieldsOf(message, number).at(-1)?.toString() ?? '';
}

function fieldsOf(message: Buffer, wanted: number): Buffer[] {
  return [...walk(message)].filter(({ number }) => number === wanted).map(({ value }) => value);
}

function* walk(message: Buffer): Generator<{ number: number; value: Buffer; whole: Buffer }> {
  let at = 0;
  const varint = (): number => {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = message.readUInt8(at++);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  while (at < message.length) {
    const start = at;
    const tag = varint();
    const type = tag & 7;
    if (type === 0) varint();
    const length = type === LENGTH_DELIMITED ? varint() : { 0: 0, 1: 8, 5: 4 }[type];
    if (length === undefined || at + length > message.length) throw new Error('broken protobuf');
    at += length;
    yield { number: tag >>> 3, value: message.subarray(at - length, at), whole: message.subarray(start, at) };
  }
}

function field(number: number, ...contents: (Buffer | string)[]): Buffer {
  const value = Buffer.concat(contents.map((content) => Buffer.from(content)));
  return Buffer.concat([encodeVarint(number * 8 + LENGTH_DELIMITED), encodeVarint(value.length), value]);
}

function encodeVarint(value: number): Buffer {
  const bytes: number[] = [];
  for (; value > 127; value >>>= 7) bytes.push((value & 127) | 128);
  return Buffer.from([...bytes, value]);
}
