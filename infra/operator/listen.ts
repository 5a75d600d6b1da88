import type { AddressInfo, Server } from 'node:net';
import { messageOf, UserError } from '../../shared/errors.js';

const REASONS: Readonly<Record<string, string>> = {
  EADDRINUSE: 'the port is in use',
  EACCES: 'this user may not use that port',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'the host name is unknown',
};

/** Resolves to the port that was bound. No host means every interface. */
export function listen(
  server: Server,
  host: string | undefined,
  port: number,
  flagName: string,
): Promise<number> {
  return new Promise((resolve, reject) => {
    const fail = (error: NodeJS.ErrnoException): void => {
      const address = `${host?.includes(':') ? `[${host}]` : (host ?? '')}:${port}`;
      const reason = REASONS[error.code ?? ''] ?? messageOf(error);
      reject(
        new UserError(`Cannot listen on ${address}: ${reason}. Choose another address with ${flagName}.`),
      );
    };
    server.once('error', fail);
    try {
      server.listen({ host: host || undefined, port }, () => {
        server.off('error', fail);
        resolve((server.address() as AddressInfo).port);
      });
    } catch (error) {
      fail(error as Error);
    }
  });
}

/** Reads `:6789`, `127.0.0.1:0` or `[::1]:80`. `0` and nothing mean "off". */
export function parseAddress(address: string, flagName: string): { host?: string; port: number } | undefined {
  if (address === '' || address === '0') return undefined;
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:/\s]*)):(\d{1,5})$/.exec(address) ?? [];
  if (port === undefined || Number(port) > 65535) {
    const example = /^\d{1,4}$/.test(address) ? address : '8080';
    throw new UserError(
      `${flagName} must look like :${example} or 127.0.0.1:${example}, or be 0 for off, not ${JSON.stringify(address)}.`,
    );
  }
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}
