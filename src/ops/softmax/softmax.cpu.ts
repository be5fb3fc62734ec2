import { type ComputeType, DTYPES } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { alongRows, type Grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  expOfNegative,
  fold,
  type Int,
  type Lanes,
  log,
  mapRow,
  type Pointer,
  sumOf,
  unravel,
  Vector,
} from "../../cpu/wasm/index.js";

const softmaxKernel = kernel<{
  type: ComputeType;
  arrays: Grid[];
  rows: Int[];
  width: Int;
  /** Room for one row's exponentials. Without it, the result is the logarithm. */
  odds: Pointer | undefined;
}>(({ type, arrays, rows, width, odds }, task) => {
  const position = unravel(task, rows);
  const [target, source] = arrays.map((array) => array.row(...position));
  // Passing over a NaN here is harmless, since it reaches every result through the total.
  const peak = fold(
    width,
    Vector.splat(type, -Infinity),
    (a, b) => a.atLeast(b),
    (lanes) => lanes.load(source),
  );
  const shifted = (lanes: Lanes): Vector => lanes.load(source).sub(peak);

  if (odds) {
    mapRow(type, width, odds, (lanes) => expOfNegative(shifted(lanes)));
    const share = peak.like(1).div(sumOf(type, width, (lanes) => lanes.load(odds)));
    mapRow(type, width, target, (lanes) => lanes.load(odds).mul(share));
  } else {
    const logTotal = log(sumOf(type, width, (lanes) => expOfNegative(shifted(lanes))));
    mapRow(type, width, target, (lanes) => shifted(lanes).sub(logTotal));
  }
});

/** From the upstream gradient `g` and the result `y`. */
const gradientKernel = kernel<{ type: ComputeType; arrays: Grid[]; rows: Int[]; width: Int; logarithm: boolean }>(
  ({ type, arrays, rows, width, logarithm }, task) => {
    const position = unravel(task, rows);
    const [target, g, y] = arrays.map((array) => array.row(...position));
    if (logarithm) {
      const total = sumOf(type, width, (lanes) => lanes.load(g));
      mapRow(type, width, target, (lanes) => lanes.load(g).sub(expOfNegative(lanes.load(y)).mul(total)));
    } else {
      const mean = sumOf(type, width, (lanes) => lanes.load(g).mul(lanes.load(y)));
      mapRow(type, width, target, (lanes) => lanes.load(g).sub(mean).mul(lanes.load(y)));
    }
  },
);

export function softmaxInto(output: View, input: View, axis: number, logarithm: boolean): void {
  const type = DTYPES[input.dtype].computesIn;
  const { arrays, rows, width } = alongRows([output, input], axis);
  const odds = logarithm ? undefined : scratch(type, width);
  softmaxKernel({ type, arrays, rows, width, odds }, { tasks: product(rows), work: 8 * product(rows) * width });
}

export function softmaxGradientInto(output: View, g: View, y: View, axis: number, logarithm: boolean): void {
  const type = DTYPES[output.dtype].computesIn;
  const { arrays, rows, width } = alongRows([output, g, y], axis);
  gradientKernel({ type, arrays, rows, width, logarithm }, { tasks: product(rows), work: 6 * product(rows) * width });
}
