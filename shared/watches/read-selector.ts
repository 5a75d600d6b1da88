import { didYouMean, unsetHint, type Field } from './field.js';
import type { Selector } from './watch.js';

export const SELECTOR_KEYS = ['matchLabels', 'matchExpressions'] as const;
export const EXPRESSION_KEYS = ['key', 'operator', 'values'] as const;
export const OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;
export const LABEL_VALUE = /^(?:[A-Za-z\d](?:[\w.-]{0,61}[A-Za-z\d])?)?$/;

/** The form of a label's key and of a finalizer's name. */
export const QUALIFIED_NAME =
  /^(?:[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?\/)?[A-Za-z\d](?:[\w.-]{0,61}[A-Za-z\d])?$/;

export function readSelector(field: Field): Selector {
  const keys = field.keys(SELECTOR_KEYS, (unknown, key) =>
    unknown.warn(`unknown key, ignored${didYouMean(key, SELECTOR_KEYS) || '; labels go under matchLabels'}`),
  );
  const labels = keys.matchLabels.entries().map(([key, value]): [string, string] => {
    if (!QUALIFIED_NAME.test(key))
      value.mistake(`not a label's name, such as example.com/tier${unsetHint(key)}`);
    return [key, labelValue(value)];
  });
  return {
    matchLabels: Object.fromEntries(labels),
    matchExpressions: keys.matchExpressions.filledList().flatMap(readExpression),
  };
}

function labelValue(field: Field): string {
  return (
    field.matching(LABEL_VALUE, 'blue-2 (at most 63 letters, digits, dots, dashes and underscores)') ?? ''
  );
}

function readExpression(field: Field): Selector['matchExpressions'] {
  if (!field.isMap)
    return field.mistake('must be a map such as {key: tier, operator: In, values: [gold]}') ?? [];
  const keys = field.keys(EXPRESSION_KEYS);
  const key = keys.key.required(QUALIFIED_NAME, 'example.com/tier');
  const values = keys.values.list().map(labelValue);
  const operator = keys.operator.oneOf(OPERATORS);
  if (!keys.operator.given) keys.operator.mistake(`missing; give one of ${OPERATORS.join(', ')}`);
  if (!operator) return [];
  const compares = operator === 'In' || operator === 'NotIn';
  if (compares && values.length === 0) keys.values.mistake(`${operator} needs a list of at least one value`);
  if (!compares && values.length > 0)
    keys.values.mistake(`${operator} takes no values; to compare, use In or NotIn`);
  return [{ key, operator, values }];
}
