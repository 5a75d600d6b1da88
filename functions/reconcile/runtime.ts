import type { Operator } from '../../shared/contract/operator.js';
import type { Once } from '../../shared/once.js';
import type { Engine } from './ansible/job.js';
import type { RunLogs } from './ansible/run-logs.js';

export interface RunOptions {
  injectOwnerRef: boolean;
  ansibleArgs: string[];
  logEvents: 'nothing' | 'tasks' | 'everything';
  /** Ansible's whole output goes to the log too. */
  debugLogs: boolean;
}

/** What every run of one instance is given. */
export interface Runtime extends Operator {
  engine: Engine;
  runLogs: RunLogs;
  options: RunOptions;
  once: Once;
}
