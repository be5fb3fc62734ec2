/**
 * Row-parallel kernels, in which several threads of a workgroup cooperate on each row. A long row gets a whole
 * workgroup, and short ones share one. `threadsPerRow` is a uniform, so no row length compiles a kernel of its own.
 */
import { ceilDiv, product } from "../core/shape.js";
import type { View } from "../core/view.js";
import { LIMITS } from "./constants.js";
import { type Arguments, workgroupKernel } from "./kernel.js";

const MIN_ELEMENTS_PER_THREAD = 4;
/** The reads of this many neighbouring threads coalesce. */
const COALESCED_THREADS = 32;

export interface Rows {
  readonly count: number;
  readonly width: number;
  /** Whether neighbours in memory belong to different rows. Neighbouring threads then do too, so reads coalesce. */
  readonly areColumns: boolean;
}

/** The rows of a view, each of which runs through `axes`. */
export function rowsOf({ layout: { shape, strides } }: View, axes: readonly number[]): Rows {
  const [inRow, others] = [true, false].map((wanted) =>
    [...shape.keys()].filter((axis) => axes.includes(axis) === wanted),
  );
  const minStride = (some: number[]): number =>
    Math.min(...some.map((axis) => (shape[axis] > 1 && Math.abs(strides[axis])) || Infinity));
  const [width, count] = [inRow, others].map((some) => product(some.map((axis) => shape[axis])));
  return { count, width, areColumns: minStride(others) < minStride(inRow) };
}

/** How many threads share a row, and how many lanes apart they are. Both are powers of two. */
export function threadsFor({ count, width, areColumns }: Rows): { threadsPerRow: number; threadStride: number } {
  const powerOfTwo = (max: number): number => 2 ** Math.floor(Math.log2(Math.max(max, 1)));
  const threadStride = areColumns ? powerOfTwo(Math.min(count, COALESCED_THREADS)) : 1;
  return {
    threadsPerRow: powerOfTwo(Math.min(width / MIN_ELEMENTS_PER_THREAD, LIMITS.lanes / threadStride)),
    threadStride,
  };
}

/**
 * Its source defines `fn eachRow(thread: RowThread)`, which takes the elements from `thread.index` up to
 * `thread.width`, `params.threadsPerRow` apart. Row reductions have barriers, so every thread must reach each of them.
 */
export function rowKernel<Args extends Arguments>(source: (args: Args) => string): (args: Args, rows: Rows) => void {
  const inWorkgroups = workgroupKernel<Args>(
    (args) => /* wgsl */ `
      struct RowThread {
        lane: i32,
        row: i32,
        index: i32, // Among the row's threads.
        // 0 for a thread past the last row.
        width: i32,
        // How many of the row's threads, from the first on, have a value to reduce.
        activeThreads: i32,
      }

      fn isLeader(thread: RowThread) -> bool { return thread.index == 0 && thread.row < params.rows; }
      ${rowReduction("rowSum", "f32", (a, b) => `${a} + ${b}`)}
      ${source(args)}

      fn run(group: i32, lane: i32) {
        let threads = params.threadsPerRow;
        let stride = params.threadStride;
        let rowInGroup = lane / (stride * threads) * stride + lane % stride;
        let row = group * (LANES / threads) + rowInGroup;
        eachRow(RowThread(lane, row, lane / stride % threads, select(0, params.width, row < params.rows), threads));
      }`,
  );
  return (args, rows) => {
    const { threadsPerRow, threadStride } = threadsFor(rows);
    const sizes = { threadsPerRow, threadStride, rows: rows.count, width: rows.width };
    inWorkgroups({ ...args, ...sizes }, ceilDiv(rows.count * threadsPerRow, LIMITS.lanes));
  };
}

/** Defines `name(thread, value)`: an all-reduce over a row's threads, as an in-order tree in workgroup memory. */
export function rowReduction(name: string, type: string, combine: (a: string, b: string) => string): string {
  const values = `${name}Values`;
  return /* wgsl */ `
    var<workgroup> ${values}: array<${type}, LANES>;

    fn ${name}(thread: RowThread, value: ${type}) -> ${type} {
      ${values}[thread.lane] = value;
      workgroupBarrier();
      for (var step = 1; step < params.threadsPerRow; step *= 2) {
        if ((thread.index & (2 * step - 1)) == 0 && thread.index + step < thread.activeThreads) {
          let other = thread.lane + step * params.threadStride;
          ${values}[thread.lane] = ${combine(`${values}[thread.lane]`, `${values}[other]`)};
        }
        workgroupBarrier();
      }
      let result = ${values}[thread.lane - thread.index * params.threadStride];
      workgroupBarrier();
      return result;
    }`;
}
