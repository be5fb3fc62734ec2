import { setTimeout as sleep } from "node:timers/promises";
import { type Contender, ContenderGroup, type Runtime, type Settings } from "./contender.ts";
import { largestDifference, readFloats, workPath } from "./files.ts";

export interface Race {
  readonly task: string;
  readonly settings: Settings;
  /** Ours, and then the peers. */
  readonly runtimes: readonly Runtime[];
  /** Other work for our runtime, to compare its time with. */
  readonly baseline?: { label: string; settings: Settings };
  /** How far a peer's answer may be from ours. */
  readonly tolerance?: number;
  /** For work with no single right answer: describes the quality of one. */
  readonly describeQuality?: (answer: Float32Array) => string;
  readonly rounds: number;
  /** False for work so long that its first run, which gives the answer, is enough. */
  readonly warmsUp?: boolean;
  readonly pace?: typeof USUAL;
}

export const THREADS = 2;
const WARM_UP_ROUNDS = 4;
/**
 * In milliseconds. A timed `sample` repeats quick work. The `warmUp` lets a JIT compiler finish, which meanwhile takes a
 * core. What a contender has started, such as a browser, must `settle` before the next one's turn.
 */
const USUAL = { sample: 100, warmUp: 1000, settle: 300 };
/** For many short races in the same processes. */
export const BRISK = { sample: 25, warmUp: 120, settle: 0 };
/** A runtime whose timed calls have taken this long skips the remaining rounds. */
const TIME_BUDGET_MS = 60_000;

export interface Entry {
  readonly contender: Contender;
  readonly label: string;
  /** The largest absolute difference from our answer. A baseline has none. */
  readonly difference?: number;
  readonly times: number[];
  calls: number;
}

/** Prints the ratios of the runtimes' medians. */
export async function race(work: Race): Promise<void> {
  using group = new ContenderGroup();
  const { runtimes, baseline } = work;
  const contenders = [...runtimes, ...(baseline ? [runtimes[0]] : [])].map((runtime) => group.start(runtime));
  const entries = await timed(contenders, work);
  for (const entry of entries) console.log(`  ${entry.label.padEnd(46)} ${report(entry, entries[0])}`);
}

/** Checks that all contenders agree with the first, and times them in interleaved rounds. A baseline's comes last. */
export async function timed(contenders: readonly Contender[], work: Omit<Race, "runtimes">): Promise<Entry[]> {
  const { task, baseline, tolerance = Infinity, describeQuality, rounds, warmsUp, pace } = work;
  const answer = workPath("answer.f32");
  const entries: Entry[] = [];
  let ourAnswer: Float32Array | undefined;

  for (const contender of contenders) {
    const own = contender === contenders.at(-1) ? baseline : undefined;
    const { settings } = own ?? work;
    const { version } = await contender.ask({ do: "prepare", task, settings, threads: THREADS, answer });
    ourAnswer ??= readFloats(answer);
    const difference = own ? undefined : largestDifference(readFloats(answer), ourAnswer);
    if (!((difference ?? 0) <= tolerance))
      throw new Error(`${version} gave another answer, which differs by ${difference}.`);
    const label =
      own?.label ??
      [version, contender.runtime.note ?? [], describeQuality?.(readFloats(answer)) ?? []].flat().join(", ");
    entries.push({ contender, label, difference, calls: 1, times: [] });
  }
  await timeInterleaved(entries, rounds, warmsUp, pace);
  return entries;
}

export async function timeInterleaved(
  entries: readonly Entry[],
  rounds: number,
  warmsUp = true,
  pace = USUAL,
): Promise<void> {
  for (let round = warmsUp ? -WARM_UP_ROUNDS : 0; round < rounds; round++) {
    for (const entry of round % 2 === 0 ? entries : entries.toReversed()) {
      const isWarm = round < 0 && round > 1 - WARM_UP_ROUNDS && entry.calls === 1;
      if (isWarm || entry.times.reduce((total, time) => total + time, 0) > TIME_BUDGET_MS) continue;
      await sleep(pace.settle);
      const { milliseconds } = await entry.contender.ask({ do: "time", calls: entry.calls });

      if (round < 0) entry.calls = Math.ceil((round < -1 ? pace.warmUp : pace.sample) / milliseconds);
      else entry.times.push(milliseconds);
    }
  }
}

function report({ times, difference, contender }: Entry, ours: Entry): string {
  const spread = `(${figure(Math.min(...times))} to ${figure(Math.max(...times))})`;
  const timing = `${figure(median(times)).padStart(8)} ms ${spread.padEnd(24)} ${(contender.peakBytes / 1e6).toFixed(0).padStart(5)} MB`;
  const ratio = median(times) / median(ours.times);
  if (times === ours.times) return timing;
  if (difference === undefined) return `${timing} ours takes ${(1 / ratio).toFixed(2)}x as long`;
  const agreement = difference < Infinity ? `; answers differ by ${difference.toExponential(1)}` : "";
  return `${timing} ours is ${ratio.toFixed(2)}x as fast${agreement}`;
}

export const figure = (milliseconds: number): string =>
  String(Number(milliseconds.toPrecision(milliseconds < 1000 ? 3 : 4)));

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
