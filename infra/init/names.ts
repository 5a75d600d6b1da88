// The names of a kind, held to the API server's rules for a CRD.
import { UserError } from '../../shared/errors.js';
import type { GroupVersionKind } from '../../shared/kube/kinds.js';
import { isNamespaceName, isObjectName } from '../../shared/kube/names.js';

export interface Wanted extends GroupVersionKind {
  plural?: string;
}

export interface Names extends GroupVersionKind {
  singular: string;
  plural: string;
  /** The name of the CRD. */
  crd: string;
  role: string;
}

const LABEL = 'begin with a letter, end with a letter or digit, and hold only';

/** Throws one `UserError` that lists every name that Kubernetes would refuse. */
export function namesOf({ group, version, kind, plural: given }: Wanted): Names {
  // Not toLowerCase, which turns the Kelvin sign into a k.
  const singular = kind.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const plural = given ?? pluralOf(singular);
  const crd = `${plural}.${group}`;
  const lower = `${LABEL} lower-case letters, digits and dashes, at most 63`;
  const problems = [
    problem('group', group, groupRule(group, crd)),
    problem('version', version, !isLabel(version) && `must ${lower}, as in v1alpha1`),
    // The API server also validates the name of the kind's list.
    problem(
      'kind',
      kind,
      !(isLabel(singular) && isLabel(`${singular}list`)) &&
        `must ${LABEL} letters, digits and dashes, at most 59, as in Memcached`,
    ),
    problem('plural', plural, given !== undefined && !isLabel(given) && `must ${lower}, as in memcacheds`),
  ].flat();
  if (problems.length > 0)
    throw new UserError(
      ['Kubernetes would refuse this kind, so nothing was written:', ...problems].join('\n  '),
    );
  return { group, version, kind, singular, plural, crd, role: singular.replaceAll('-', '_') };
}

function problem(flag: string, value: string, rule: string | false): string[] {
  return rule ? [`--${flag} ${JSON.stringify(value)} ${rule}.`] : [];
}

function groupRule(group: string, crd: string): string | false {
  if (group.includes('/')) return 'must hold no slash; give the version with --version';
  if (!isObjectName(group))
    return 'must be a domain name in lower case, of at most 253 characters, as in cache.example.com';
  if (!group.includes('.')) return `must hold a dot; give it with your domain, as in ${group}.example.com`;
  if (/(?:^|\.)(?:k8s|kubernetes)\.io$/.test(group))
    return 'is reserved for APIs that the Kubernetes project has approved; use a domain of your own';
  return (
    crd.length > 253 &&
    `is too long: with the plural, the CRD's name has ${crd.length} characters of at most 253`
  );
}

/** A label of RFC 1035. */
function isLabel(name: string): boolean {
  return isNamespaceName(name) && /^[a-z]/.test(name);
}

function pluralOf(singular: string): string {
  if (/(?:[sxz]|[cs]h)$/.test(singular)) return `${singular}es`;
  return /[^aeiou]y$/.test(singular) ? `${singular.slice(0, -1)}ies` : `${singular}s`;
}
