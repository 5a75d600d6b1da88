import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { ApiError, type Api } from '../harness/index.js';
import { medianOf, timed } from './measures.js';
import type { Workload } from './workload.js';

interface Sent {
  method: string;
  path: string;
  body?: string;
  type?: string;
}

async function pass(api: Api, { method, path, body, type }: Sent): Promise<[number, string]> {
  try {
    return [200, await api.text(method, path, body, type)];
  } catch (error) {
    if (error instanceof ApiError) return [error.status, error.message.slice(error.message.indexOf('{'))];
    throw error;
  }
}

/** Records what plain Ansible asks about objects, and times those requests alone, on one connection. */
export async function replayFloor(workload: Workload): Promise<{ count: number; ms: number }> {
  const { api } = workload.operator;
  const recorded: Sent[] = [];
  const server = createServer((request, response) => {
    void text(request).then(async (body) => {
      const sent = {
        method: request.method!,
        path: request.url!,
        body: body || undefined,
        type: request.headers['content-type'],
      };
      if (sent.path.includes('/namespaces/')) recorded.push(sent);
      const [status, answer] = await pass(api, sent);
      response.writeHead(status, { 'content-type': 'application/json' }).end(answer);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await workload.plain(
    'recorded',
    {},
    { ...api.access, server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` },
  );
  server.close();

  const replay = async (name: string) => {
    for (const sent of recorded)
      await pass(api, JSON.parse(JSON.stringify(sent).replaceAll('recorded', name)));
  };
  return {
    count: recorded.length,
    ms: await medianOf(9, (index) => timed(() => replay(`replayed${index}`))),
  };
}
