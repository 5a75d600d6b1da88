import { isMap, type KubeObject } from '../../../shared/kube/objects.js';

/** Whether a list with this query would hold the object. The API server has checked the selectors' syntax. */
export function isSelected(object: KubeObject, query: URLSearchParams): boolean {
  const labels = new Map(Object.entries(object.metadata.labels ?? {}));
  const field = (path: string): string => {
    const value = path.split('.').reduce<unknown>((at, key) => (isMap(at) ? at[key] : undefined), object);
    return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  };
  return (
    holds(query.get('labelSelector'), (key) => labels.get(key)) && holds(query.get('fieldSelector'), field)
  );
}

function holds(selector: string | null, valueOf: (key: string) => string | undefined): boolean {
  return (selector?.match(/(?:[^,(]|\([^()]*\))+/g) ?? []).every((term) => {
    const [, absent, key = '', operator, operand = ''] =
      /^(!)?\s*([^\s!=<>(]+)\s*(!=|==?|notin|in|<|>)?(.*)$/s.exec(term.trim()) ?? [];
    const value = valueOf(key);
    const isListed = operand
      .replace(/[()]/g, '')
      .split(',')
      .some((one) => one.trim() === value);
    if (operator === undefined) return (value === undefined) === Boolean(absent);
    if (operator === '<') return Number(value) < Number(operand);
    if (operator === '>') return Number(value) > Number(operand);
    return operator === '!=' || operator === 'notin' ? !isListed : isListed;
  });
}
