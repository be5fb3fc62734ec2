import { type ComputeType, DTYPES } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import { axisLast, mergedLeading, type View } from "../../core/view.js";
import { type Grid, grid, scratch } from "../../cpu/arguments.js";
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
  output: Grid;
  input: Grid;
  rows: Int[];
  width: Int;
  /** Room for one row's exponentials. Without it, the result is the logarithm. */
  odds: Pointer | undefined;
}>(({ type, output, input, rows, width, odds }, task) => {
  const position = unravel(task, rows);
  const [source, target] = [input.row(...position), output.row(...position)];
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

export function softmaxInto(output: View, input: View, axis: number, logarithm: boolean): void {
  const type = DTYPES[input.dtype].computesIn;
  const [target, source] = mergedLeading([axisLast(output, axis), axisLast(input, axis)], 1);
  const rows = source.layout.shape.slice(0, -1);
  const width = input.layout.shape[axis];
  softmaxKernel(
    {
      type,
      output: grid(target),
      input: grid(source),
      rows,
      width,
      odds: logarithm ? undefined : scratch(type, width),
    },
    { tasks: product(rows), work: 8 * product(rows) * width },
  );
}
