import type { Kube } from './client.js';

export interface Rights {
  group: string;
  resource: string;
  subresource?: string;
  /** Absent for the whole cluster. */
  namespace?: string;
  verbs: string[];
}

/** The verbs that the API server would refuse us. */
export async function missingVerbs(kube: Kube, { verbs, ...attributes }: Rights): Promise<string[]> {
  const reviews = await Promise.all(
    verbs.map((verb) =>
      kube.call<{ status: { allowed: boolean } }>(
        'POST',
        '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
        {
          spec: { resourceAttributes: { ...attributes, verb } },
        },
      ),
    ),
  );
  return verbs.filter((_verb, index) => !reviews[index]?.status.allowed);
}

/** Names the rule that grants `rights`. */
export function remedyFor({ group, resource, subresource, namespace, verbs }: Rights): string {
  const role = namespace ? `a Role in ${namespace}` : 'a ClusterRole';
  const name = subresource ? `${resource}/${subresource}` : resource;
  return `Bind the operator's account to ${role} with {apiGroups: ["${group}"], resources: [${name}], verbs: [${verbs.join(', ')}]}.`;
}
