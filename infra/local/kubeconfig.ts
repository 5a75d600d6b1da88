import { stringify } from 'yaml';

export interface Access {
  server: string;
  /** PEM. */
  ca: string;
  token: string;
}

export function kubeconfigText({ server, ca, token }: Access, namespace = 'default'): string {
  const name = 'soloist-local';
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      { name, cluster: { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') } },
    ],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  });
}
