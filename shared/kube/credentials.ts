import { readFileSync } from 'node:fs';
import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
import type { Clock } from '../clock.js';
import { messageOf, UserError } from '../errors.js';
import { loadAccess, type Access, type AccessOptions } from './kubeconfig.js';

/** The kubelet replaces a token long before it expires, so a minute's delay is safe. */
const REREAD_MS = 60_000;

export interface Credential {
  headers: Record<string, string>;
  tls: { ca?: string; cert?: string; key?: string; servername?: string; rejectUnauthorized: boolean };
}

/** The operator's credential, read again every minute and whenever the API server refuses it. */
export class Credentials {
  access: Access;
  private cached?: { credential: Promise<Credential>; at: number };
  private authenticator?: Authenticator;

  constructor(
    private readonly options: AccessOptions,
    private readonly clock: Clock,
  ) {
    this.access = loadAccess(options);
  }

  current(): Promise<Credential> {
    if (!this.cached || this.clock.monotonic() - this.cached.at > REREAD_MS) {
      const credential = this.read().catch((error: unknown) => {
        this.cached = undefined;
        throw new UserError(`Cannot get the credential of "${this.access.user.name}": ${messageOf(error)}`);
      });
      this.cached = { credential, at: this.clock.monotonic() };
    }
    return this.cached.credential;
  }

  refused(): void {
    this.cached = undefined;
    this.authenticator = undefined;
    try {
      const { user, cluster } = loadAccess(this.options);
      // Someone may have switched the file's context; that user's credential is not for this server.
      if (cluster.server === this.access.cluster.server) this.access = { ...this.access, user };
    } catch {
      // A kubeconfig caught half written is read again on the next refusal.
    }
  }

  private async read(): Promise<Credential> {
    const { cluster, user } = this.access;
    const found = {
      headers: {} as Record<string, string>,
      cert: pem(user.certFile, user.certData),
      key: pem(user.keyFile, user.keyData),
    };
    if (user.exec || user.authProvider) {
      this.authenticator ??= await authenticatorFor(
        (user.authProvider as { name?: string } | undefined)?.name,
      );
      await this.authenticator.applyAuthentication(user, found);
    }
    const token = (user.tokenFile ? readFileSync(user.tokenFile, 'utf8') : user.token)?.trim();
    const authorization = token ? `Bearer ${token}` : found.headers.Authorization;
    return {
      headers: {
        ...(authorization && { authorization }),
        ...(user.impersonateUser && { 'impersonate-user': user.impersonateUser }),
      },
      tls: {
        ca: pem(cluster.caFile, cluster.caData),
        cert: found.cert,
        key: found.key,
        servername: cluster.tlsServerName,
        rejectUnauthorized: !cluster.skipTLSVerify,
      },
    };
  }
}

async function authenticatorFor(provider: string | undefined): Promise<Authenticator> {
  if (provider === 'oidc')
    return new (await import('@kubernetes/client-node/dist/oidc_auth.js')).OpenIDConnectAuth();
  return new (await import('@kubernetes/client-node/dist/exec_auth.js')).ExecAuth();
}

function pem(file: string | undefined, base64: string | undefined): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return file ? readFileSync(file, 'utf8') : undefined;
}
