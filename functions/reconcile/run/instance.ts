import type { Operator } from '../../../shared/operator/operator.js';
import type { Once } from '../../../shared/once.js';
import type { Engine } from '../ansible/process/invocation.js';
import type { RunLogs } from '../logs/run-logs.js';

export interface RunOptions {
  injectOwnerRef: boolean;
  ansibleArgs: string[];
  logEvents: 'nothing' | 'tasks' | 'everything';
  /** Ansible's whole output goes to the log too. */
  debugLogs: boolean;
}

/** What every run of one instance is given. */
export interface Instance extends Operator {
  engine: Engine;
  runLogs: RunLogs;
  options: RunOptions;
  once: Once;
}
