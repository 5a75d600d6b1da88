import type { Logger } from 'pino';

/** Resolves at the first SIGTERM or SIGINT. A second one ends the process at once; its runs are then resumed elsewhere. */
export function stopSignal(log: Logger): Promise<void> {
  let asked = false;
  return new Promise((resolve) => {
    const stop = (signal: string): void => {
      if (asked) process.exit(1);
      asked = true;
      log.info({ signal }, 'shutting down');
      resolve();
    };
    process.on('SIGTERM', stop).on('SIGINT', stop);
  });
}
