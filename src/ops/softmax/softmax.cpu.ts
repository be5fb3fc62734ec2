import { type ComputeType, DTYPES } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { alongRows, type Grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  expOfNegative,
  fold,
  type Int,
  log,
  mapRow,
  type Pointer,
  type Row,
  sumOf,
  unravel,
  Vector,
} from "../../cpu/wasm/index.js";

/**
 * The odds of a row against its largest value, which go to `odds` if that is given. Storing them as they come lets the
 * arithmetic hide the wait for memory.
 */
export function oddsOfRow(
  type: ComputeType,
  source: Row,
  width: Int,
  odds?: Row | Pointer,
): { peak: Vector; total: Vector } {
  // Passing over a NaN here is harmless, since it reaches every result through the total.
  const peak = fold(
    width,
    Vector.splat(type, -Infinity),
    (a, b) => a.atLeast(b),
    (lanes) => lanes.load(source),
  );
  const total = sumOf(type, width, (lanes) => {
    const values = expOfNegative(lanes.load(source).sub(peak));
    if (odds) lanes.store(odds, values);
    return values;
  });
  return { peak, total };
}

const softmaxKernel = kernel<{
  type: ComputeType;
  arrays: Grid[];
  rows: Int[];
  width: Int;
  inLogs: boolean;
  /** Room for one row's odds, where the result's own is narrower or strided. */
  room: Pointer | undefined;
}>(({ type, arrays, rows, width, inLogs, room }, task) => {
  const position = unravel(task, rows);
  const [target, source] = arrays.map((array) => array.row(...position));
  if (inLogs) {
    const { peak, total } = oddsOfRow(type, source, width);
    const logTotal = log(total);
    mapRow(type, width, target, (lanes) => lanes.load(source).sub(peak).sub(logTotal));
  } else {
    const { total } = oddsOfRow(type, source, width, room ?? target);
    const share = total.like(1).div(total);
    mapRow(type, width, target, (lanes) => lanes.load(room ?? target).mul(share));
  }
});

/** From the upstream gradient `g` and the result `y`. */
const gradientKernel = kernel<{ type: ComputeType; arrays: Grid[]; rows: Int[]; width: Int; inLogs: boolean }>(
  ({ type, arrays, rows, width, inLogs }, task) => {
    const position = unravel(task, rows);
    const [target, g, y] = arrays.map((array) => array.row(...position));
    if (inLogs) {
      const total = sumOf(type, width, (lanes) => lanes.load(g));
      mapRow(type, width, target, (lanes) => lanes.load(g).sub(expOfNegative(lanes.load(y)).mul(total)));
    } else {
      const mean = sumOf(type, width, (lanes) => lanes.load(g).mul(lanes.load(y)));
      mapRow(type, width, target, (lanes) => lanes.load(g).sub(mean).mul(lanes.load(y)));
    }
  },
);

export function softmaxInto(output: View, input: View, axis: number, inLogs: boolean): void {
  const type = DTYPES[input.dtype].computesIn;
  const { arrays, rows, width } = alongRows([output, input], axis);
  const isRoomy = output.dtype === type && output.layout.strides[axis] === 1;
  const room = inLogs || isRoomy ? undefined : scratch(type, width);
  softmaxKernel({ type, arrays, rows, width, inLogs, room }, { tasks: product(rows), work: 8 * product(rows) * width });
}

export function softmaxGradientInto(output: View, g: View, y: View, axis: number, inLogs: boolean): void {
  const type = DTYPES[output.dtype].computesIn;
  const { arrays, rows, width } = alongRows([output, g, y], axis);
  gradientKernel({ type, arrays, rows, width, inLogs }, { tasks: product(rows), work: 6 * product(rows) * width });
}
