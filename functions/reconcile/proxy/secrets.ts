// Finds the Secrets in what passes the proxy, so that their values can be masked.
import { pipeline, Transform, type Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { LAST_APPLIED } from '../../../shared/contract/annotations.js';
import { isMap } from '../../../shared/kube/objects.js';
import type { Request, Send } from '../../../shared/kube/transport.js';
import { parseAddress, type Address } from './address.js';
import { readBody } from './body.js';
import type { Observer } from './context.js';
import { acceptingJson } from './headers.js';
import { readSecret } from './protobuf.js';

type Learner = Pick<Observer, 'passed'>;

// An answer may be one Secret, a list of any length, a table or an endless watch, so it is searched and not parsed.
// `data` holds only base64, so the next brace ends it. Its quotes are escaped where a refusal quotes the Secret.
const OPENING = new RegExp(String.raw`"data\\*":\s*\{|"(?:${LAST_APPLIED}|(token))":\s*"`, 'g');
const REST_OF_DATA = /[^}]*\}/y;
const REST_OF_TEXT = /[^"\\]*(?:\\.[^"\\]*)*"/y;
const LONGEST_OPENING = 128;

/** Sends as `send` does, and tells `observer` of each Secret and token in an answer before the run can read it. */
export function noticingSecrets(send: Send, observer: Learner): Send {
  return async (request) => {
    if (!holdsSecrets(request)) return send(request);
    const response = await send({ ...request, headers: acceptingJson(request.headers) });
    return { ...response, body: searched(response.body, request, observer) };
  };
}

/** The same bytes. Where the request was about Secrets, `observer` is told of them as they pass. */
export function searched(answer: Readable, request: Request, observer: Learner): Readable {
  if (!holdsSecrets(request)) return answer;
  const decoder = new StringDecoder();
  const isToken = parseAddress(request.path)?.subresource === 'token';
  let unfinished = '';
  const search = new Transform({
    transform(chunk: Buffer, _encoding, done): void {
      unfinished = report(unfinished + decoder.write(chunk), isToken, observer);
      done(null, chunk);
    },
  });
  // Whoever reads the result gets the error.
  return pipeline(answer, search, () => undefined);
}

/** Tells `observer` what a write would put in a Secret. A write that is refused is often quoted in the failure. */
export function noticeSent(request: Request & { body: Buffer }, address: Address, observer: Learner): void {
  const contentType = String(request.headers['content-type']);
  if (!isSecret(address)) return;
  const { value = readSecret(request.body) } = readBody(request.body, contentType);
  for (const part of Array.isArray(value) ? value.map(patchedPart) : [value])
    if (isMap(part)) observer.passed({ ...part, kind: 'Secret' });
}

function isSecret({ apiVersion, plural }: Address): boolean {
  return apiVersion === 'v1' && plural === 'secrets';
}

function holdsSecrets({ path }: Request): boolean {
  const address = parseAddress(path);
  return address !== undefined && (isSecret(address) || address.subresource === 'token');
}

/** Reports what is whole in `text`, and returns the end of it that the next chunk may complete. */
function report(text: string, isToken: boolean, observer: Learner): string {
  let done = 0;
  for (const { 0: opening, 1: token, index } of text.matchAll(OPENING)) {
    if (index < done || (token && !isToken)) continue;
    const isData = opening.endsWith('{');
    const pattern = new RegExp(isData ? REST_OF_DATA : REST_OF_TEXT);
    pattern.lastIndex = index + opening.length;
    const [rest] = pattern.exec(text) ?? [];
    if (rest === undefined) return text.slice(index);
    done = pattern.lastIndex;
    if (isData) {
      const values = [...rest.matchAll(/:\s*\\*"([\w+/=]+)/g)].map(([, value]) => value);
      observer.passed({ kind: 'Secret', data: { ...values } });
    } else if (token) observer.passed({ kind: 'TokenRequest', status: { token: rest.slice(0, -1) } });
    else observer.passed(lastApplied(`"${rest}`));
  }
  return text.slice(Math.max(done, text.length - LONGEST_OPENING));
}

/** The annotation repeats the Secret as it was applied, and is shown even in answers that leave out `data`. */
function lastApplied(quoted: string): unknown {
  try {
    return JSON.parse(JSON.parse(quoted) as string);
  } catch {
    return undefined;
  }
}

/** One operation of a JSON Patch, as the part of the object that it sets. */
function patchedPart(operation: unknown): unknown {
  if (!isMap(operation)) return undefined;
  const [, field, key] = String(operation.path).split('/');
  if (field === undefined) return operation.value;
  return { [field]: key === undefined ? operation.value : { value: operation.value } };
}
