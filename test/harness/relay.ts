import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { post } from './events.js';
import type { Scope } from './operator.js';

/** Numbers from 0 to 1, the same for the same seed. */
export function seeded(seed: number): () => number {
  let state = seed >>> 0;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

export function pick<T>(random: () => number, items: T[]): T {
  return items[Math.floor(random() * items.length)]!;
}

const RETRIES = 6;

/** What a Broker may do: it accepts at once, then drops, duplicates, delays and so reorders, and retries refusals. */
export async function startRelay(scope: Scope, seed: number, sinks: () => string[]) {
  const random = seeded(seed);
  const counts = { accepted: 0, dropped: 0, duplicated: 0, answers: {} as Record<string, number> };
  let open = true;

  async function carry(headers: Record<string, string>, body: string) {
    await sleep(random() < 0.02 ? 3000 * random() : 50 * random());
    for (let tries = 0; open && tries <= RETRIES; tries++) {
      const answer = await post(pick(random, sinks()), headers, body).catch(() => null);
      const word = answer?.outcome ?? `${answer?.status ?? 'unreachable'}`;
      counts.answers[word] = (counts.answers[word] ?? 0) + 1;
      if (answer && answer.status !== 429 && answer.status < 500) return;
      await sleep(100 * 2 ** tries);
    }
  }

  const server = createServer((request, response) => {
    const headers = Object.fromEntries(
      Object.entries(request.headers).filter(([name]) => /^ce-|^content-type$/.test(name)),
    ) as Record<string, string>;
    const take = (body: string) => {
      response.writeHead(202).end();
      const fate = random();
      counts.accepted++;
      if (fate < 0.05) return void counts.dropped++;
      void carry(headers, body);
      if (fate < 0.8) return;
      counts.duplicated++;
      void carry(headers, body);
    };
    text(request).then(take, () => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.after(() => {
    open = false;
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, counts };
}
