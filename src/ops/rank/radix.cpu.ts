/**
 * LSD radix sort, for sorting and for top-k with a large k. One round of radix select on the leading digit first drops
 * the entries that cannot be among the best k. The time does not depend on the order that the row is in.
 */
import type { View } from "../../core/view.js";
import { fixed, type Grid, grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  eachVector,
  type Int,
  Pointer,
  range,
  repeat,
  repeatWhile,
  Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { Entries, type Entry, entryWords, KEY_LANES, keysAt } from "./entries.js";

/** Wider digits need fewer passes, but longer tables, which only a long row amortises. */
const digitBitsFor = (length: number): number => (length < 4096 ? 8 : 11);

const sortKernel = kernel<{
  output: Grid;
  input: Grid;
  largest: boolean;
  k: Int;
  length: Int;
  bits: number;
  table: Pointer;
  /** Scratch for the entries. Each pass goes from one to the other. */
  ping: Pointer;
  pong: Pointer;
}>(({ output, input, largest, k, length, bits, table, ping, pong }, row) => {
  const words = entryWords(input.dtype);
  const addresses = [ping, pong].map((buffer) => variable(buffer.address));
  const [entries, spare] = addresses.map((address) => new Entries(new Pointer("int32", address), words));
  const histogram = new Histogram(table, bits);

  writeEntries(entries, input.at(row), length, largest);
  const count = variable(length);
  when(k.lt(length), () => count.set(keepCandidates(entries, length, k, histogram)));

  for (let word = words - 2; word >= 0; word--) {
    range(0, 32, bits, (shift) => {
      const digitOf = (entry: Entry): Int => histogram.digit(entry[word], shift);
      histogram.tally(entries, count, digitOf);
      const isOneDigit = histogram
        .at(digitOf(entries.load(0)))
        .loadInt()
        .eq(count);
      when(isOneDigit.not(), () => {
        histogram.exclusiveScan();
        repeat(count, (slot) => {
          const entry = entries.load(slot);
          spare.store(histogram.increment(digitOf(entry)), entry);
        });
        const sorted = variable(addresses[1]);
        addresses[1].set(addresses[0]);
        addresses[0].set(sorted);
      });
    });
  }
  repeat(k, (rank) => output.at(row, rank).storeInt(entries.load(rank)[words - 1]));
});

/** A count for each value of a digit. */
class Histogram {
  constructor(
    private readonly table: Pointer,
    readonly bits: number,
  ) {}

  digit(word: Int, shift: Int | number): Int {
    return word
      .add(-(2 ** 31)) // Signed order becomes unsigned order.
      .shiftRight(shift)
      .and(2 ** this.bits - 1);
  }

  at(digit: Int): Pointer {
    return this.table.at(digit);
  }

  /** Gives the count before the increment. */
  increment(digit: Int): Int {
    const before = this.at(digit).loadInt();
    this.at(digit).storeInt(before.add(1));
    return before;
  }

  tally(entries: Entries, count: Int, digitOf: (entry: Entry) => Int): void {
    eachVector("int32", 2 ** this.bits, (lanes) => lanes.store(this.table, Vector.splat("int32", 0)));
    repeat(count, (slot) => this.increment(digitOf(entries.load(slot))));
  }

  exclusiveScan(): void {
    const total = variable(0);
    repeat(2 ** this.bits, (digit) => {
      const next = total.add(this.at(digit).loadInt());
      this.at(digit).storeInt(total);
      total.set(next);
    });
  }
}

/** It may write up to one vector of entries past `length`. */
function writeEntries(entries: Entries, row: Pointer, length: Int, largest: boolean): void {
  range(0, length, KEY_LANES, (first) => {
    const keys = keysAt(row.at(first), largest);
    const target = entries.start.at(first, entries.words);
    for (let lane = 0; lane < KEY_LANES; lane++) {
      for (const [word, key] of keys.entries()) target.at(lane * entries.words + word).storeLane(key, lane);
      target.at(lane * entries.words + keys.length).storeInt(first.add(lane));
    }
  });
}

/** Drops the entries whose leading digit is worse than that of the k-th best, and gives how many are left. */
function keepCandidates(entries: Entries, length: Int, k: Int, histogram: Histogram): Int {
  const digitOf = (entry: Entry): Int => histogram.digit(entry[0], 32 - histogram.bits);
  histogram.tally(entries, length, digitOf);
  const [digits, reached] = [variable(0), variable(0)];
  repeatWhile(
    () => reached.lt(k),
    () => {
      reached.set(reached.add(histogram.at(digits).loadInt()));
      digits.set(digits.add(1));
    },
  );
  const kept = variable(0);
  repeat(length, (slot) => {
    const entry = entries.load(slot);
    entries.store(kept, entry);
    kept.set(kept.add(digitOf(entry).lt(digits)));
  });
  return kept;
}

/** `[rows, length]` to the indices `[rows, k]`, both dense. */
export function rankByRadix(output: View, input: View, largest: boolean): void {
  const [[rows, length], [, k]] = [input.layout.shape, output.layout.shape];
  const bits = digitBitsFor(length);
  const words = (length + KEY_LANES) * entryWords(input.dtype);
  sortKernel(
    {
      output: grid(output),
      input: grid(input),
      largest,
      k,
      length,
      bits: fixed(bits),
      table: scratch("int32", 2 ** bits),
      ping: scratch("int32", words),
      pong: scratch("int32", words),
    },
    { tasks: rows, work: 32 * rows * length },
  );
}
