import { migrationWarnings } from '../../../functions/reconcile/ansible/migration-warnings.js';
import type { OperatorFlags } from '../../operator/options.js';
import { messageOf, UserError } from '../../../shared/errors.js';
import { connect, type Connection } from '../../../shared/kube/connect.js';
import { MissingKind } from '../../../shared/kube/discovery.js';
import { printWatches } from '../../../shared/watches/print.js';
import type { Watch } from '../../../shared/watches/watch.js';
import { configure, type Configuration } from '../../operator/configuration.js';
import { createLogger } from '../../operator/logger.js';
import { lackingFor, leaseProblem } from '../../operator/preflight.js';

export interface CheckFlags extends OperatorFlags {
  cluster?: boolean;
  output: 'yaml' | 'json';
}

function say(word: string, message: unknown): void {
  process.stderr.write(`${word}: ${String(message)}\n`);
}

/** Prints the resolved watches on stdout, and what it finds on stderr. */
export async function check(flags: CheckFlags): Promise<number> {
  const configuration = configure(flags, {
    warn: (message: unknown) => say('warning', message),
    info: (message: unknown) => say('note', message),
  });
  process.stdout.write(printWatches(configuration.watches, flags.output));
  for (const warning of await migrationWarnings(configuration, flags.injectOwnerRef)) say('warning', warning);
  if (!flags.cluster) return 0;

  const connection = connect({ ...flags, env: configuration.env });
  const leaseNamespace = flags.leaseNamespace ?? connection.namespace;
  const leases = await leaseProblem(connection, leaseNamespace);
  if (leases)
    say('warning', `\`run\` will keep its records in memory, and \`serve\` will not start. ${leases}`);
  else say('ok', `run records can be kept in ${leaseNamespace}`);
  const problems = [
    ...(
      await Promise.all(
        configuration.watches.map((watch) => checkWatch(connection, watch, configuration.namespaces)),
      )
    ).flat(),
    ...(await checkEngine(configuration, flags, connection)),
  ];
  for (const problem of problems) say('problem', problem);
  return problems.length > 0 ? 1 : 0;
}

async function checkWatch(connection: Connection, watch: Watch, namespaces: string[]): Promise<string[]> {
  try {
    const kind = await connection.discovery.kind(watch);
    const problems = await lackingFor(connection, watch, kind, namespaces, {
      verbs: ['list', 'watch'],
      writes: true,
    });
    if (problems.length === 0) say('ok', `${watch.kind} is installed, and the operator has its rights on it`);
    return problems;
  } catch (error) {
    if (error instanceof MissingKind) return [error.message];
    throw error;
  }
}

async function checkEngine(
  configuration: Configuration,
  flags: CheckFlags,
  connection: Connection,
): Promise<string[]> {
  const { engineFor } = await import('../../operator/function.js');
  try {
    const engine = await engineFor(
      configuration,
      flags,
      connection.secretPaths,
      await createLogger({ zapEncoder: 'console', zapLogLevel: 'warn' }),
    );
    await engine.close();
    say('ok', `ansible-core ${engine.installation.core} starts, with isolation ${engine.isolation}`);
    return [];
  } catch (error) {
    if (error instanceof UserError) return [messageOf(error)];
    throw error;
  }
}
