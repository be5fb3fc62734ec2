import { type ComputeType, DTYPES } from "../../core/dtype.js";
import { ADD, Formula } from "../../core/formula.js";
import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { alongRows, type Grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { temporary } from "../../cpu/storage.js";
import {
  fold,
  type Int,
  log,
  mapRow,
  type Pointer,
  quickExp,
  type Row,
  sumOf,
  unravel,
  Vector,
} from "../../cpu/wasm/index.js";
import { mapInto } from "../map/write.js";
import { reduceOnCpu } from "../reduce/reduce.cpu.js";

/** With so many columns after the axis, and too many elements for the cache, the vectors lie across it. */
const [MIN_COLUMNS, MIN_ELEMENTS] = [16, 2 ** 15];
const SHIFTED_EXP = Formula.trace(2, (x, max) => x.sub(max).exp());
const LESS_BOTH = Formula.trace(3, (x, max, logTotal) => x.sub(max).sub(logTotal));

/**
 * The two passes of a safe softmax: a row's maximum, and the sum of exp(x - max). The terms go to `exponentials` if
 * that is given. Storing them as they come lets the arithmetic hide the memory latency.
 */
export function softmaxStats(
  type: ComputeType,
  source: Row,
  width: Int,
  exponentials?: Row | Pointer,
): { max: Vector; total: Vector } {
  // Passing over a NaN here is harmless, since it reaches every result through the total.
  const max = fold(
    width,
    Vector.splat(type, -Infinity),
    (a, b) => a.atLeast(b),
    (lanes) => lanes.load(source),
  );
  const total = sumOf(type, width, (lanes) => {
    const values = quickExp(lanes.load(source).sub(max));
    if (exponentials) lanes.store(exponentials, values);
    return values;
  });
  return { max, total };
}

const softmaxKernel = kernel<{
  type: ComputeType;
  output: Grid;
  input: Grid;
  rows: Int[];
  width: Int;
  isLog: boolean;
  /** Scratch for one row's exponentials, where the result's own is narrower or strided. */
  buffer: Pointer | undefined;
}>(({ type, output, input, rows, width, isLog, buffer }, task) => {
  const position = unravel(task, rows);
  const [target, source] = [output, input].map((array) => array.row(...position));
  if (isLog) {
    const { max, total } = softmaxStats(type, source, width);
    const logTotal = log(total);
    mapRow(type, width, target, (lanes) => lanes.load(source).sub(max).sub(logTotal));
  } else {
    const { total } = softmaxStats(type, source, width, buffer ?? target);
    const inverseTotal = total.like(1).div(total);
    mapRow(type, width, target, (lanes) => lanes.load(buffer ?? target).mul(inverseTotal));
  }
});

/** From the upstream gradient `g` and the result `y`. */
const gradientKernel = kernel<{
  type: ComputeType;
  output: Grid;
  upstream: Grid;
  result: Grid;
  rows: Int[];
  width: Int;
  isLog: boolean;
}>(({ type, output, upstream, result, rows, width, isLog }, task) => {
  const position = unravel(task, rows);
  const [target, g, y] = [output, upstream, result].map((array) => array.row(...position));
  if (isLog) {
    const total = sumOf(type, width, (lanes) => lanes.load(g));
    mapRow(type, width, target, (lanes) => lanes.load(g).sub(quickExp(lanes.load(y)).mul(total)));
  } else {
    const mean = sumOf(type, width, (lanes) => lanes.load(g).mul(lanes.load(y)));
    mapRow(type, width, target, (lanes) => lanes.load(g).sub(mean).mul(lanes.load(y)));
  }
});

export function softmaxInto(output: View, input: View, axis: number, isLog: boolean): void {
  const type = DTYPES[input.dtype].computesIn;
  const columns = output.layout.strides[axis];
  if (columns >= MIN_COLUMNS && columns * output.layout.shape[axis] >= MIN_ELEMENTS) {
    softmaxOfColumns(output, input, axis, isLog);
    return;
  }
  const { grids, rows, width } = alongRows([output, input], axis);
  const canUseOutput = output.dtype === type && output.layout.strides[axis] === 1;
  const buffer = isLog || canUseOutput ? undefined : scratch(type, width);
  const tasks = product(rows);
  softmaxKernel(
    { output: grids[0], input: grids[1], rows, width, type, isLog, buffer },
    { tasks, work: 8 * tasks * width },
  );
}

/** Whole passes in the order of memory, since a row at a time would use one element of each cache line. */
function softmaxOfColumns(output: View, input: View, axis: number, isLog: boolean): void {
  const [type, { shape }] = [DTYPES[input.dtype].computesIn, input.layout];
  const [maxima, totals] = [0, 1].map(() => temporary(type, shape.with(axis, 1)));
  const exponentials = output.dtype === type ? output : temporary(type, shape);
  reduceOnCpu(maxima, input, [axis], { combine: Formula.of("maximum", 2), identity: -Infinity });
  mapInto(exponentials, [input, maxima], SHIFTED_EXP);
  reduceOnCpu(totals, exponentials, [axis], { combine: ADD, identity: 0 });
  if (isLog) {
    mapInto(totals, [totals], Formula.of("log", 1));
    mapInto(output, [input, maxima, totals], LESS_BOTH);
  } else {
    mapInto(output, [exponentials, totals], Formula.of("div", 2));
  }
}

export function softmaxGradientInto(output: View, g: View, y: View, axis: number, isLog: boolean): void {
  const type = DTYPES[output.dtype].computesIn;
  const { grids, rows, width } = alongRows([output, g, y], axis);
  const tasks = product(rows);
  gradientKernel(
    { output: grids[0], upstream: grids[1], result: grids[2], rows, width, type, isLog },
    { tasks, work: 6 * tasks * width },
  );
}
