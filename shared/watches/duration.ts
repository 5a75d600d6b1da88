const NANOSECONDS: Readonly<Record<string, number>> = {
  ns: 1,
  us: 1e3,
  µs: 1e3,
  μs: 1e3,
  ms: 1e6,
  s: 1e9,
  m: 6e10,
  h: 3.6e12,
};

/** Milliseconds in a Go duration such as `1h30m`, which may be negative; undefined where Go would refuse it. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[-+]/, '');
  if (unsigned === '0') return 0;
  let total = 0;
  let consumed = 0;
  for (const [part, amount, unit] of unsigned.matchAll(/(\d+(?:\.\d*)?|\.\d+)(ns|[uµμm]s|[smh])/gy)) {
    total += Math.round(Number(amount) * (NANOSECONDS[unit ?? ''] ?? NaN));
    consumed += part.length;
  }
  if (consumed === 0 || consumed < unsigned.length || total >= 2 ** 63) return undefined;
  return (text.startsWith('-') && total > 0 ? -total : total) / 1e6;
}

/** A short Go duration: `1h30m`, `1.5s`, `250ms`, `0s`. */
export function formatDuration(ms: number): string {
  if (ms < 0) return `-${formatDuration(-ms)}`;
  if (ms === 0) return '0s';
  if (ms < 1000) return `${Number(ms.toFixed(6))}ms`;
  const whole = Math.round(ms);
  const parts = [
    [Math.floor(whole / 3_600_000), 'h'],
    [Math.floor(whole / 60_000) % 60, 'm'],
    [(whole % 60_000) / 1000, 's'],
  ] as const;
  return parts.map(([amount, unit]) => (amount ? `${amount}${unit}` : '')).join('');
}
