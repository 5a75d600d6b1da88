import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import type { OperatorFlags } from './options.js';

/** JSON on stderr, or readable lines when that is a terminal. */
export async function createLogger(
  flags: Pick<OperatorFlags, 'zapLogLevel' | 'zapEncoder' | 'zapDevel'>,
): Promise<Logger> {
  const level = flags.zapLogLevel ?? (flags.zapDevel ? 'debug' : 'info');
  const options = {
    level,
    base: undefined,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  const readable = flags.zapEncoder ? flags.zapEncoder === 'console' : flags.zapDevel || process.stderr.isTTY;
  if (!readable) return pino(options, destination({ fd: 2, sync: true }));

  const { default: pretty } = await import('pino-pretty');
  return pino(
    options,
    pretty.build({
      destination: 2,
      sync: true,
      singleLine: true,
      colorize: process.stderr.isTTY && !process.env.NO_COLOR,
      translateTime: 'SYS:HH:MM:ss',
      ignore: 'kind,namespace,name,run,task,action,path,phases',
      messageFormat: (line) => {
        const { kind, namespace, name, run, task, msg } = line as Record<string, string | undefined>;
        const subject =
          name && `${kind} ${namespace ? `${namespace}/` : ''}${name}${run ? ` [${run.slice(0, 6)}]` : ''}: `;
        return `${subject ?? ''}${msg}${task ? `: ${task}` : ''}`;
      },
    }),
  );
}
