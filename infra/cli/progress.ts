import cliProgress from 'cli-progress';

export interface Progress {
  step(): void;
  stop(): void;
}

/** A bar on stderr, which leaves nothing behind. Only a terminal shows it. */
export function startProgress(label: string, total: number): Progress | undefined {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return undefined;
  const bar = new cliProgress.SingleBar({
    stream: process.stderr,
    format: `${label} [{bar}] {value}/{total}, {duration_formatted}`,
    barsize: 30,
    clearOnComplete: true,
    // Otherwise the library turns the terminal's wrapping off, and a killed process would leave it so.
    linewrap: true,
  });
  bar.start(total, 0);
  return { step: () => bar.increment(), stop: () => bar.stop() };
}
