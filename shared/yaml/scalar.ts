import { ExactNumber } from './exact-json.js';

export type ScalarValue = string | number | boolean | null | ExactNumber;

const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|[1-9]\d*|0)$/;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;

/** What Kubernetes makes of an unquoted scalar: YAML 1.1, without timestamps and base 60. */
export function resolveScalar(text: string): ScalarValue {
  if (/^(?:|~|null|Null|NULL)$/.test(text)) return null;
  if (/^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/.test(text)) return true;
  if (/^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/.test(text)) return false;
  if (/^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/.test(text)) return NaN;
  // Past 309 digits a number overflows, and Kubernetes keeps the text.
  if (!/^[-+.\d]/.test(text) || text.length > 309) return text;
  return numberOf(text.replaceAll('_', '')) ?? text;
}

function numberOf(text: string): number | ExactNumber | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits !== undefined) {
    const integer = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    return Number.isSafeInteger(Number(integer)) ? Number(integer) : new ExactNumber(String(integer));
  }
  return FLOAT.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/** What a scalar becomes where only text fits, as in a key. */
export function scalarText(value: ScalarValue): string {
  return value instanceof ExactNumber ? value.text : String(value);
}
