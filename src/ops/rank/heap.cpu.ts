/**
 * Heap-based top-k, for a small k. A first pass, which threads can share, finds the best key of each block of a row.
 * The k-th best of those is a threshold that k elements reach, so only about k blocks are scanned again, whatever order
 * the row is in.
 */
import { ceilDiv, product, roundUp } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Grid, grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { temporary } from "../../cpu/storage.js";
import {
  type Int,
  type IntLike,
  laneNumbers,
  type Pointer,
  range,
  repeat,
  repeatWhile,
  unravel,
  Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { Entries, type Entry, entryAt, entryWords, isBetter, KEY_LANES, keysAt, WORST_WORD } from "./entries.js";

const ELEMENTS_PER_TASK = 16_384;

interface Blocks {
  input: Grid;
  /** `[rows, blockCount]`: each block's best key. */
  bests: Grid;
  largest: boolean;
  length: Int;
  blockLength: Int;
  blockCount: Int;
}

const blockBestsKernel = kernel<Blocks & { tasks: Int[]; blocksPerTask: Int }>(
  ({ input, bests, largest, length, blockLength, blockCount, tasks, blocksPerTask }, task) => {
    const [row, group] = unravel(task, tasks);
    const [first, source, target] = [group.mul(blocksPerTask), input.at(row), bests.at(row)];
    range(first, blockCount.min(first.add(blocksPerTask)), 1, (block) => {
      const start = block.mul(blockLength);
      const end = length.min(start.add(blockLength));
      const best = variable(Vector.splat("int32", WORST_WORD));
      const keysFrom = (index: Int): Vector => keysAt(source.at(index), largest)[0];
      const whole = end.roundDown(KEY_LANES);
      range(start, whole, KEY_LANES, (index) => best.set(best.min(keysFrom(index))));
      when(whole.lt(end), () => best.set(best.min(lanesBefore(end, whole).select(keysFrom(whole), best))));
      target.at(block).storeLane(best.acrossLanes((a, b) => a.min(b)));
    });
  },
);

const selectKernel = kernel<Blocks & { output: Grid; heapScratch: Pointer; k: Int }>(
  ({ input, bests, largest, length, blockLength, blockCount, output, heapScratch, k }, row) => {
    const [source, blocks] = [input.at(row), bests.at(row)];
    const bestKeys = new TopKHeap(new Entries(heapScratch, 1), k, WORST_WORD);
    bestKeys.scan(blocks, false, 0, blockCount, (block) => bestKeys.offer([blocks.at(block).loadInt()]));

    const heap = new TopKHeap(new Entries(heapScratch, entryWords(source.dtype)), k, bestKeys.threshold);
    heap.scan(blocks, false, 0, blockCount, (block) => {
      const start = block.mul(blockLength);
      const end = length.min(start.add(blockLength));
      heap.scan(source, largest, start, end, (index) => heap.offer(entryAt(source, index, largest)));
    });
    heap.drain((rank, entry) => output.at(row, rank).storeInt(entry[entry.length - 1]));
  },
);

/** The best entries so far, as a binary heap with the worst of them at the root. */
class TopKHeap {
  /** Starts full of sentinels, which any entry with a first word up to `limit` beats. */
  constructor(
    private readonly entries: Entries,
    private readonly size: Int,
    limit: IntLike,
  ) {
    const sentinel = [limit, ...new Array(entries.words - 1).fill(WORST_WORD)];
    repeat(size, (slot) => entries.store(slot, sentinel));
  }

  /** An entry with a higher first word cannot get in. */
  get threshold(): Int {
    return this.entries.start.loadInt();
  }

  /** Visits the elements of a row that reach the threshold, a vector at a time. Reads past its end are harmless. */
  scan(row: Pointer, largest: boolean, start: IntLike, end: Int, visit: (index: Int) => void): void {
    range(start, end, KEY_LANES, (first) => {
      const passing = variable(keysAt(row.at(first), largest)[0].le(Vector.fromInt(this.threshold)).laneBits());
      repeatWhile(
        () => passing,
        () => {
          const index = first.add(passing.lowestBit());
          passing.set(passing.and(passing.sub(1)));
          when(index.lt(end), () => visit(index));
        },
      );
    });
  }

  offer(entry: Entry): void {
    when(isBetter(entry, this.entries.load(0)), () => this.replaceRoot(entry, this.size));
  }

  /** Pops every entry, worst first, and gives it with its rank. */
  drain(visit: (rank: Int, entry: Entry) => void): void {
    repeat(this.size, (taken) => {
      const last = this.size.sub(taken).sub(1);
      visit(last, this.entries.load(0));
      this.replaceRoot(this.entries.load(last), last);
    });
  }

  private replaceRoot(entry: Entry, size: Int): void {
    const { entries } = this;
    const [hole, left] = [variable(0), variable(1)];
    repeatWhile(
      () => left.lt(size),
      () => {
        const right = left.add(1).min(size.sub(1));
        const child = isBetter(entries.load(left), entries.load(right)).select(right, left);
        const worse = entries.load(child);
        const siftDown = (): void => {
          entries.store(hole, worse);
          hole.set(child);
          left.set(child.mul(2).add(1));
        };
        when(isBetter(entry, worse), siftDown, () => left.set(size));
      },
    );
    entries.store(hole, entry);
  }
}

/** A mask of the lanes, from index `first` on, that lie before `end`. */
function lanesBefore(end: Int, first: Int): Vector {
  return laneNumbers("int32").lt(Vector.fromInt(end.sub(first)));
}

/** `[rows, length]` to the indices `[rows, k]`, both dense. */
export function rankByHeap(output: View, input: View, largest: boolean): void {
  const [[rows, length], [, k]] = [input.layout.shape, output.layout.shape];
  // This length makes the blocks about as many as the elements in k of them.
  const blockLength = roundUp(Math.sqrt(length / k), 4 * KEY_LANES);
  const [blockCount, blocksPerTask] = [ceilDiv(length, blockLength), ceilDiv(ELEMENTS_PER_TASK, blockLength)];
  const bests = grid(temporary("int32", [rows, blockCount]));
  const blocks = { input: grid(input), bests, largest, length, blockLength, blockCount };
  const tasks = [rows, ceilDiv(blockCount, blocksPerTask)];
  blockBestsKernel({ ...blocks, tasks, blocksPerTask }, { tasks: product(tasks), work: 2 * rows * length });
  const heapScratch = scratch("int32", k * entryWords(input.dtype));
  selectKernel(
    { ...blocks, output: grid(output), heapScratch, k },
    { tasks: rows, work: rows * (blockCount + 200 * k) },
  );
}
