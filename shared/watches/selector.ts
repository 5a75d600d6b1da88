import type { Selector } from './watch.js';

/** Kubernetes' label selection. An empty selector matches everything. */
export function matches(selector: Selector, labels: Record<string, string> | undefined): boolean {
  const valueOf = (key: string): string | undefined =>
    labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
  return (
    Object.entries(selector.matchLabels).every(([key, wanted]) => valueOf(key) === wanted) &&
    selector.matchExpressions.every(({ key, operator, values }) => {
      const value = valueOf(key);
      const listed = value !== undefined && values.includes(value);
      return { In: listed, NotIn: !listed, Exists: value !== undefined, DoesNotExist: value === undefined }[
        operator
      ];
    })
  );
}
