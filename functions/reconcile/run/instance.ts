import type { Once } from '../../../shared/once.js';
import type { Operator } from '../../../shared/operator/operator.js';
import type { Handler } from '../handler.js';
import type { RunLogs } from '../logs/run-logs.js';

/** One process of the function: what all of its runs are given. */
export interface Instance extends Operator {
  handler: Handler;
  runLogs: RunLogs;
  /** False with `--inject-owner-ref=false`. */
  stampsOwner: boolean;
  /** Each run's whole output goes to the log too. */
  logsOutput: boolean;
  once: Once;
}
