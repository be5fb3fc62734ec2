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
}

export const THREADS = 2;
const WARM_UP_ROUNDS = 4;
/** Each timed sample repeats quick work until it lasts about this long. */
const SAMPLE_MS = 100;
/** Long enough for a JIT compiler to finish, which meanwhile takes one of the cores. */
const WARM_UP_MS = 1000;
/** Thread pools spin for a while after their work, and would take a core from the next contender. */
const SETTLE_MS = 300;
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

/** Checks that all runtimes agree, times them in interleaved rounds, and prints the ratios of their medians. */
export async function race({
  task,
  settings,
  runtimes,
  baseline,
  tolerance = Infinity,
  describeQuality,
  rounds,
  warmsUp,
}: Race): Promise<void> {
  using contenders = new ContenderGroup();
  const answer = workPath("answer.f32");
  const entries: Entry[] = [];
  let ourAnswer: Float32Array | undefined;

  for (const runtime of runtimes) {
    const contender = contenders.start(runtime);
    const { version } = await contender.ask({ do: "prepare", task, settings, threads: THREADS, answer });
    ourAnswer ??= readFloats(answer);
    const difference = largestDifference(readFloats(answer), ourAnswer);
    if (!(difference <= tolerance)) throw new Error(`${version} gave another answer, which differs by ${difference}.`);
    entries.push({
      contender,
      label: [version, runtime.note ?? [], describeQuality?.(readFloats(answer)) ?? []].flat().join(", "),
      difference,
      calls: 1,
      times: [],
    });
  }
  if (baseline) {
    const contender = contenders.start(runtimes[0]);
    await contender.ask({ do: "prepare", task, settings: baseline.settings, threads: THREADS, answer });
    entries.push({ contender, label: baseline.label, calls: 1, times: [] });
  }
  await timeInterleaved(entries, rounds, warmsUp);
  for (const entry of entries) console.log(`  ${entry.label.padEnd(46)} ${report(entry, entries[0])}`);
}

export async function timeInterleaved(entries: readonly Entry[], rounds: number, warmsUp = true): Promise<void> {
  for (let round = warmsUp ? -WARM_UP_ROUNDS : 0; round < rounds; round++) {
    for (const entry of round % 2 === 0 ? entries : entries.toReversed()) {
      const isWarm = round < 0 && round > 1 - WARM_UP_ROUNDS && entry.calls === 1;
      if (isWarm || entry.times.reduce((total, time) => total + time, 0) > TIME_BUDGET_MS) continue;
      await sleep(SETTLE_MS);
      const { milliseconds } = await entry.contender.ask({ do: "time", calls: entry.calls });

      if (round < 0) entry.calls = Math.ceil((round < -1 ? WARM_UP_MS : SAMPLE_MS) / milliseconds);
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

const figure = (milliseconds: number): string => String(Number(milliseconds.toPrecision(milliseconds < 1000 ? 3 : 4)));

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
