import type { Access } from '../../infra/local/kubeconfig.js';
import { Api, manifest } from './api.js';
import { eventually } from './eventually.js';

export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

export interface Rights {
  /** In the account's own namespace. */
  rules?: Rule[];
  /** Everywhere. */
  clusterRules?: Rule[];
}

export const EVERYTHING: Rule = { apiGroups: ['*'], resources: ['*'], verbs: ['*'] };

/** A short-lived token for a ServiceAccount of the client's namespace. */
export async function accessAs(api: Api, name: string): Promise<Access> {
  const path = await api.path('ServiceAccount', `${name}/token`);
  const { status } = await api.request('POST', path, { spec: { expirationSeconds: 4 * 3600 } });
  return { ...api.access, token: status.token as string };
}

/** Creates a ServiceAccount, and resolves once its rights are in force. */
export async function createAccount(api: Api, name: string, rights: Rights): Promise<Access> {
  await api.create(manifest('ServiceAccount', name));
  if (rights.rules?.length) await grant(api, name, 'Role', rights.rules);
  if (rights.clusterRules?.length) await grant(api, name, 'ClusterRole', rights.clusterRules);
  return accessAs(api, name);
}

async function grant(api: Api, account: string, kind: 'Role' | 'ClusterRole', rules: Rule[]): Promise<void> {
  const { namespace } = api;
  const name = `${namespace}-${account}`;
  await api.create(manifest(kind, name, { rules }));
  await api.create(
    manifest(`${kind}Binding`, name, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
    }),
  );
  const { apiGroups, resources, verbs, resourceNames } = rules[0]!;
  const [resource, subresource] = resources[0]!.split('/');
  const spec = {
    user: `system:serviceaccount:${namespace}:${account}`,
    resourceAttributes: {
      group: apiGroups[0],
      resource,
      subresource,
      verb: verbs[0],
      name: resourceNames?.[0],
      namespace: kind === 'Role' ? namespace : '',
    },
  };
  const reviews = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
  await eventually(async () => (await api.request('POST', reviews, { spec })).status.allowed === true);
}
