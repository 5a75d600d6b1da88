import { watchesSchema } from '../../../shared/watches/schema.js';

/** Prints the JSON Schema of the watches file. */
export function schema(): number {
  process.stdout.write(watchesSchema());
  return 0;
}
