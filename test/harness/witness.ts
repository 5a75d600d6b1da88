import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { eventually } from './eventually.js';

export interface Call {
  /** Parsed, if it was JSON. */
  body: any;
  at: number;
  /** Answers a held call; the playbook finds `reply` in its result's `json`. */
  release(reply?: unknown): void;
}

/** A task, on one line, that posts the value of a Jinja expression to the witness under a topic. */
export function tell(topic: string, expression = 'ansible_operator_meta'): string {
  const body = JSON.stringify(`{{ ${expression} }}`);
  const uri = `{url: "%WITNESS%/${topic}", method: POST, body_format: json, body: ${body}, timeout: 600, use_proxy: false}`;
  return `- {name: "Tell ${topic}", register: told, ansible.builtin.uri: ${uri}}`;
}

/** A loopback server that playbooks call, to report what they see or to wait until the test lets them go on. */
export class Witness {
  readonly #server = createServer((request, response) => {
    this.#take(request, response).catch(() => response.destroy());
  });
  readonly #calls: (Call & { topic: string })[] = [];
  readonly #held = new Set<string>();

  static async start(): Promise<Witness> {
    const witness = new Witness();
    await once(witness.#server.listen(0, '127.0.0.1'), 'listening');
    return witness;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  calls(topic: string): Call[] {
    return this.#calls.filter((call) => call.topic === topic);
  }

  /** Waits for a topic's nth call, counted from 1. */
  call(topic: string, nth = 1): Promise<Call> {
    return eventually(() => this.calls(topic)[nth - 1] ?? null, { what: `call ${nth} of "${topic}"` });
  }

  /** From now on, calls of this topic get no answer until they are released. */
  hold(topic: string): void {
    this.#held.add(topic);
  }

  /** Answers the topic's waiting calls, and holds it no longer. */
  release(topic: string): void {
    this.#held.delete(topic);
    for (const call of this.calls(topic)) call.release();
  }

  close(): void {
    for (const call of this.#calls) call.release();
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #take(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const topic = request.url!.slice(1);
    const release = (reply: unknown = {}) => {
      if (!response.headersSent)
        response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    };
    this.#calls.push({ topic, body: parsed(await text(request)), at: Date.now(), release });
    if (!this.#held.has(topic)) release();
  }
}

function parsed(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}
