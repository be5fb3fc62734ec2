/**
 * Ranking works on entries of 32-bit words: a key, in one word or (for float64) two, and then the index. Compared word
 * by word, the better entry is the smaller, and no two are equal. So direction, ties and NaN are all settled here.
 */
import type { DType } from "../../core/dtype.js";
import { type Int, type IntLike, type Pointer, unrolled, type Vector } from "../../cpu/wasm/index.js";

export type Entry = readonly Int[];

export const WORST_WORD = 2 ** 31 - 1;
export const KEY_LANES = 4;

export const entryWords = (dtype: DType): number => (dtype === "float64" ? 3 : 2);

/** The keys of the four elements at `pointer`: a vector for each word. */
export function keysAt(pointer: Pointer, largest: boolean): Vector[] {
  return keysOf(pointer.dtype === "float64" ? [pointer.load(), pointer.at(2).load()] : [pointer.load()], largest);
}

export function entryAt(row: Pointer, index: Int, largest: boolean): Entry {
  return [...keysOf([row.at(index).splat()], largest).map((word) => word.firstInt()), index];
}

export function isBetter(a: Entry, b: Entry): Int {
  const last = a.length - 1;
  return a
    .slice(0, last)
    .reduceRight((onTie, word, i) => word.eq(b[i]).select(onTie, word.lt(b[i])), a[last].lt(b[last]));
}

/** An array of entries in a kernel. */
export class Entries {
  constructor(
    readonly start: Pointer,
    readonly words: number,
  ) {}

  load(slot: IntLike): Entry {
    const pointer = this.start.at(slot, this.words);
    return unrolled(this.words, (word) => pointer.at(word).loadInt());
  }

  store(slot: IntLike, entry: readonly IntLike[]): void {
    const pointer = this.start.at(slot, this.words);
    for (const [word, value] of entry.entries()) pointer.at(word).storeInt(value);
  }
}

function keysOf([first, second = first]: readonly Vector[], largest: boolean): Vector[] {
  const directed = (words: Vector[]): Vector[] => (largest ? words.map((word) => word.not()) : words);
  if (first.type === "int32") return directed([first]);
  const [low, high] = [first, second].map((values) => orderedBits(values));
  if (first.type === "float32") return directed([low]);
  // The low word counts as unsigned.
  return directed([low.shuffle([1, 3, 5, 7], high), low.shuffle([0, 2, 4, 6], high).xor(-(2 ** 31))]);
}

/** A float's bits as a signed integer in the same order, with one zero, and one NaN above all else. */
function orderedBits(values: Vector): Vector {
  const ordered = values.add(0).xor(values.lt(0).shiftRight(1));
  const isNan = values.isNaN();
  return isNan.select(isNan.shiftRight(1), ordered).bitsAs("int32");
}
