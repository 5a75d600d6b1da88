/** A problem that the user can mend. The message names the cause and the remedy, and is shown without a stack. */
export class UserError extends Error {
  /** `exitCode` is 2 for wrong usage or configuration, and 1 for a job that failed. */
  constructor(
    message: string,
    readonly exitCode: 1 | 2 = 2,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}
