import { setTimeout as sleep } from "node:timers/promises";
import { Contender, type Runtime, type Settings } from "./contender.ts";
import { largestDifference, readFloats, workPath } from "./files.ts";

export interface Race {
  readonly task: string;
  readonly settings: Settings;
  /** Ours, and then the peers. */
  readonly runtimes: readonly Runtime[];
  /** How far a peer's answer may be from ours. */
  readonly tolerance: number;
  readonly rounds: number;
}

const THREADS = 2;
const WARM_UP_ROUNDS = 2;
/** A turn repeats quick work until it lasts about this long. */
const TURN_MS = 100;
/** Thread pools spin for a while after their work, and would take a core from the next contender. */
const SETTLE_MS = 300;

/** Checks that all runtimes give one answer, times them in turns, and prints the ratios of their medians. */
export async function race({ task, settings, runtimes, tolerance, rounds }: Race): Promise<void> {
  const contenders = runtimes.map((runtime) => new Contender(runtime));
  try {
    const entries = [];
    for (const contender of contenders) {
      const answer = workPath("answer.f32");
      const { version } = await contender.ask({ do: "prepare", task, settings, threads: THREADS, answer });
      entries.push({ contender, version, answer: readFloats(answer), calls: 1, times: [] as number[] });
    }
    const [ours] = entries;
    const differences = entries.map(({ answer }) => largestDifference(answer, ours.answer));
    const stray = entries.find((_, index) => !(differences[index] <= tolerance));
    if (stray) throw new Error(`${stray.version} gave another answer: the differences are ${differences.join(", ")}.`);

    for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
      for (const entry of round % 2 === 0 ? entries : entries.toReversed()) {
        await sleep(SETTLE_MS);
        const { milliseconds } = await entry.contender.ask({ do: "time", calls: entry.calls });
        if (round < 0) entry.calls = Math.ceil(TURN_MS / milliseconds);
        else entry.times.push(milliseconds);
      }
    }

    entries.forEach(({ version, times }, index) => {
      const spread = `(${figure(Math.min(...times))} to ${figure(Math.max(...times))})`;
      const ratio = (median(times) / median(ours.times)).toFixed(2);
      const verdict =
        index === 0 ? "" : `ours is ${ratio}x as fast; answers differ by ${differences[index].toExponential(1)}`;
      console.log(`  ${version.padEnd(46)} ${figure(median(times)).padStart(8)} ms ${spread.padEnd(20)} ${verdict}`);
    });
  } finally {
    for (const contender of contenders) contender[Symbol.dispose]();
  }
}

const figure = (milliseconds: number): string => String(Number(milliseconds.toPrecision(milliseconds < 1000 ? 3 : 4)));

function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
