import { readFileSync } from 'node:fs';
import { resolveScalar } from '../../shared/yaml/scalar.js';

/** A file of templates/, with each `%NAME%` filled in. `"%NAME%"` loses its quotes where YAML needs none. */
export function filled(template: string, values: Record<string, string>): string {
  return readFileSync(new URL(`templates/${template}`, import.meta.url), 'utf8')
    .replace(/"%([A-Z_]+)%"/g, (quoted, name: string) =>
      isPlain(values[name]) ? quoted.slice(1, -1) : quoted,
    )
    .replace(/%([A-Z_]+)%/g, (placeholder, name: string) => values[name] ?? placeholder);
}

/** Parsers differ on what is a number or a date, so whatever begins with a digit keeps its quotes. */
function isPlain(text = ''): boolean {
  return /^[A-Za-z]/.test(text) && resolveScalar(text) === text;
}
