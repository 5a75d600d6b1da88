import { z } from 'zod';

export const RECORD_VERSION = 1;

const parts = z.record(z.string(), z.string());
const identity = {
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
};

const childSchema = z.object({
  ...identity,
  plural: z.string(),
  /** `once`: only its deletion counts. `shared`: other runs' writes do not. `input`: a run read it and does not own it. */
  mode: z.enum(['once', 'shared', 'input']).optional(),
  /** Absent for an input that was not found. */
  instance: z.string().optional(),
  parts,
  /** The marks of the labels and annotations that a run sent. */
  marks: z.array(z.string()).optional(),
  /** Only where the kind is in `wakeOnStatus`. */
  status: z.string().optional(),
  /** A run has seen that it ended. */
  ended: z.boolean().optional(),
  outsiders: z.array(z.string()).optional(),
});

const runSchema = z.object({
  id: z.string(),
  startedAt: z.number(),
  durationMs: z.number().optional(),
  cause: z.string(),
  /** Absent while it runs, and after it died without a word. */
  outcome: z.enum(['succeeded', 'failed', 'interrupted']).optional(),
  failedTask: z.string().optional(),
});

/** Times are milliseconds since 1970. docs/runs.md describes the format; a change needs a new version. */
const recordSchema = z.object({
  version: z.literal(RECORD_VERSION),
  resource: z.object(identity),
  uid: z.string(),
  parts,
  runNow: z.string().optional(),
  /** The last run was the finalizer's. */
  finalizing: z.boolean().optional(),
  /** The resource has left the selector since the last run. */
  deselected: z.boolean().optional(),
  revision: z.string(),
  unfinished: z.boolean(),
  /** Shutdowns that have cut the unfinished run short. */
  interruptions: z.number().optional(),
  failures: z.number(),
  concludedAt: z.number().optional(),
  next: z.object({ at: z.number(), why: z.enum(['retry', 'requeue']) }).optional(),
  /** Runs in a row that one child's change caused. */
  contest: z.object({ child: z.string(), rounds: z.number(), rival: z.string() }).optional(),
  /** Hashes of the source and id of the events that concluded lately. */
  events: z.array(z.string()),
  /** Newest last. */
  runs: z.array(runSchema),
  children: z.array(childSchema),
});

export type Child = z.infer<typeof childSchema>;
export type Run = z.infer<typeof runSchema>;
export type RunRecord = z.infer<typeof recordSchema>;

/** Nothing, for a record that cannot be read: the next run rewrites it. */
export function parseRecord(text: string | undefined): RunRecord | undefined {
  try {
    return recordSchema.safeParse(JSON.parse(text ?? '')).data;
  } catch {
    return undefined;
  }
}
