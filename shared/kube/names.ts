const LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const NAMESPACE = new RegExp(`^${LABEL}$`);
const SUBDOMAIN = new RegExp(`^${LABEL}(?:\\.${LABEL})*$`);

export function isNamespaceName(name: string): boolean {
  return name.length <= 63 && NAMESPACE.test(name);
}

/** RBAC objects may have any name that fits in a path; most kinds, and all custom ones, need a DNS subdomain. */
export function isObjectName(name: string, group = ''): boolean {
  if (name.length > 253) return false;
  return group === 'rbac.authorization.k8s.io'
    ? /^(?!\.\.?$)[^/%\p{Cc}]+$/u.test(name)
    : SUBDOMAIN.test(name);
}
