// Carries connections across the edge of a node's network namespace, by way of a socket file that both sides see.
// As a program: forward.mjs FROM TO, each the JSON of an address. It prints the address on which it listens.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import process from 'node:process';

/**
 * @param {import('node:net').ListenOptions} from
 * @param {import('node:net').NetConnectOpts} to
 */
export async function forward(from, to) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = connect({ ...to, allowHalfOpen: true, noDelay: true });
    near.on('error', () => far.destroy()).pipe(far);
    far.on('error', () => near.destroy()).pipe(near);
    near.unref();
    far.unref();
  });
  await once(server.listen(from), 'listening');
  return server;
}

if (process.argv[1]?.endsWith('/forward.mjs')) {
  const server = await forward(JSON.parse(process.argv[2]), JSON.parse(process.argv[3]));
  process.stdout.write(JSON.stringify(server.address()));
}
