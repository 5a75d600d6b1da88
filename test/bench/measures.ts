import { descendantsOf, memoryOf } from '../harness/processes.js';

export interface Row {
  measure: string;
  figure: string;
  target?: string;
  met?: boolean;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]!;
}

export async function timed(action: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** The median of `count` timings, after one that warms caches up. */
export async function medianOf(count: number, time: (index: number) => Promise<number>): Promise<number> {
  const times: number[] = [];
  for (let index = 0; index <= count; index++) times.push(await time(index));
  return median(times.slice(1));
}

type Timing = (index: number) => Promise<number>;

/**
 * The round with the median ratio, after a warm-up of each side. The machine's speed drifts, so a time is compared only
 * with those that were taken next to it.
 */
export async function inTurns(rounds: number, theirs: Timing, ours: Timing, oursPerRound = 1) {
  await theirs(0);
  await ours(0);
  const taken: { theirs: number; ours: number }[] = [];
  for (let round = 0; round < rounds; round++) {
    const plain = await theirs(round + 1);
    const times: number[] = [];
    for (let turn = 1; turn <= oursPerRound; turn++) times.push(await ours(round * oursPerRound + turn));
    taken.push({ theirs: plain, ours: median(times) });
  }
  const ratios = taken.map((round) => round.theirs / round.ours);
  return taken[ratios.indexOf(median(ratios))]!;
}

export async function inParallel(count: number, atOnce: number, action: (index: number) => Promise<unknown>) {
  let next = 0;
  const worker = async () => {
    while (next < count) await action(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}

/** MiB of PSS, of a process and all below it. */
export function memoryOfAll(pid: number): number {
  return [pid, ...descendantsOf(pid)].reduce((sum, one) => sum + memoryOf(one, 'Pss'), 0);
}

export function seconds(ms: number): string {
  return `${(ms / 1000).toFixed(ms < 100 ? 3 : 2)} s`;
}

/** A ratio may fall short of its target by this share, which is the noise of a shared machine. */
const MARGIN = 0.2;

export function atLeast(ratio: number, target: number): Pick<Row, 'target' | 'met'> {
  return { target: `${target} times, less ${MARGIN * 100}%`, met: ratio >= target * (1 - MARGIN) };
}

export function faster(measure: string, ours: number, plain: number, target?: number): Row {
  const figure = `${seconds(ours)} against ${seconds(plain)}: ${(plain / ours).toFixed(1)} times faster`;
  return { measure, figure, ...(target && atLeast(plain / ours, target)) };
}

export function shareOfPlain(measure: string, ours: number, plain: number, most?: number): Row {
  const figure = `${seconds(ours)} against ${seconds(plain)}: ${(ours / plain).toFixed(2)} of a plain run`;
  if (!most) return { measure, figure };
  return {
    measure,
    figure,
    target: `${most}, plus ${MARGIN * 100}%`,
    met: ours / plain <= most * (1 + MARGIN),
  };
}
