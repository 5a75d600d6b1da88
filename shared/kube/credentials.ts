import { existsSync, readFileSync } from 'node:fs';
import type { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import type { Clock } from '../clock.js';
import { messageOf, UserError } from '../errors.js';
import { runPlugin, type Issued } from './exec-plugin.js';
import type { ExecPlugin, User } from './kubeconfig-file.js';
import { loadAccess, type Access, type AccessOptions } from './kubeconfig.js';

/** The kubelet replaces a token long before it expires, so a minute's delay is safe. */
const REREAD_MS = 60_000;

export interface Credential {
  headers: Record<string, string | string[] | undefined>;
  tls: {
    ca?: string;
    cert?: string;
    key?: string;
    servername?: string;
    rejectUnauthorized: boolean;
    allowPartialTrustChain: boolean;
  };
}

/** The operator's credential, read again every minute and whenever the API server refuses it. */
export class Credentials {
  access: Access;
  private cached?: { credential: Promise<Credential>; at: number };
  /** What the exec plugin gave last. It is used until it expires or is refused. */
  private issued?: Issued;
  /** Holds the token that the `oidc` provider refreshed last. */
  private oidc?: OpenIDConnectAuth;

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
    this.issued = undefined;
    this.oidc = undefined;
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
    const ca = pem(cluster['certificate-authority'], cluster['certificate-authority-data']);
    const cert = pem(user['client-certificate'], user['client-certificate-data']);
    const written = writtenAuthorization(user);
    // As with kubectl, a plugin is not run for a user who has a credential already.
    const issued = user.exec && !written && !cert ? await this.fromPlugin(user.exec, ca) : {};
    const authorization = written ?? (issued.token ? `Bearer ${issued.token}` : await this.fromProvider());
    return {
      headers: { authorization, ...impersonation(user) },
      tls: {
        ca,
        cert: issued.clientCertificateData || cert,
        key: issued.clientKeyData || pem(user['client-key'], user['client-key-data']),
        servername: cluster['tls-server-name'],
        rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
        // Go trusts any certificate that it is given as a CA. Without this, Node trusts only a root.
        allowPartialTrustChain: true,
      },
    };
  }

  private async fromPlugin(plugin: ExecPlugin, ca: string | undefined): Promise<Issued> {
    const expiresAt = Date.parse(this.issued?.expirationTimestamp ?? '');
    if (!this.issued || expiresAt < this.clock.wall() + REREAD_MS) {
      const cluster = {
        ...this.access.cluster,
        'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      };
      this.issued = await runPlugin(plugin, cluster, { ...process.env, ...this.options.env });
    }
    return this.issued;
  }

  /** `oidc` is the only auth-provider that kubectl still has. */
  private async fromProvider(): Promise<string | undefined> {
    const { name, 'auth-provider': authProvider } = this.access.user;
    if (authProvider?.name !== 'oidc') return undefined;
    // Only this file of the library: its generated models are twice the size of all the rest of Soloist.
    this.oidc ??= new (await import('@kubernetes/client-node/dist/oidc_auth.js')).OpenIDConnectAuth();
    const found = { headers: {} as Record<string, string> };
    await this.oidc.applyAuthentication({ name, authProvider }, found);
    return found.headers.Authorization;
  }
}

function writtenAuthorization({ token, tokenFile, username, password = '' }: User): string | undefined {
  const fromFile =
    tokenFile && (!token || existsSync(tokenFile)) ? readFileSync(tokenFile, 'utf8') : undefined;
  const bearer = (fromFile ?? token)?.trim();
  if (bearer) return `Bearer ${bearer}`;
  return username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function impersonation(user: User): Credential['headers'] {
  const extra = Object.entries(user['as-user-extra'] ?? {}).map(
    ([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values] as const,
  );
  return {
    'impersonate-user': user.as,
    'impersonate-uid': user['as-uid'],
    'impersonate-group': user['as-groups'],
    ...Object.fromEntries(extra),
  };
}

function pem(file: string | undefined, base64: string | undefined): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return file ? readFileSync(file, 'utf8') : undefined;
}
