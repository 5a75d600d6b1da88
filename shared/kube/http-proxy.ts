// HTTPS_PROXY and NO_PROXY as Go reads them. undici's own reader knows no address ranges, and a cluster's NO_PROXY
// usually names the API server by its range.
import { BlockList, isIP } from 'node:net';

const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1'];

/** The proxy that the environment names for an https server, if any. */
export function proxyFor(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const proxy = env.HTTPS_PROXY || env.https_proxy;
  if (!proxy || server.protocol !== 'https:') return undefined;
  const exceptions = [...NEVER_PROXIED, ...(env.NO_PROXY || env.no_proxy || '').split(',')];
  const host = server.hostname.replace(/^\[|\]$/g, '');
  if (exceptions.some((entry) => covers(entry.trim().toLowerCase(), host, server.port || '443')))
    return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] =
    /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, name);
  // `.example.com` and `*.example.com` cover what is below it; `example.com` covers itself too.
  const domain = name.replace(/^\*(?=\.)/, '');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function isInRange(address: string, range: string): boolean {
  const [base = '', prefix] = range.split('/');
  const [family, bits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (isIP(base) !== isIP(address) || !/^\d+$/.test(prefix ?? '0') || Number(prefix) > bits) return false;
  const list = new BlockList();
  list.addSubnet(base, Number(prefix ?? bits), family);
  return list.check(address, family);
}
