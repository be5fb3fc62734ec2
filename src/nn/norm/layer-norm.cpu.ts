import { DTYPES } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { alongRows, type Grid, grid, scalar } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  convert,
  eachVector,
  type Int,
  type Lanes,
  mapRow,
  type Row,
  range,
  sumOf,
  unravel,
  Vector,
} from "../../cpu/wasm/index.js";

/** How many rows add to one partial sum of the parameters' gradients. */
export const ROWS_PER_PARTIAL = 32;

interface Norm {
  output: Grid;
  input: Grid;
  weight: Grid;
  rows: Int[];
  width: Int;
  eps: Vector;
}

const layerNormKernel = kernel<Norm & { bias: Grid }>(({ output, input, weight, bias, rows, width, eps }, task) => {
  const position = unravel(task, rows);
  const [target, source] = [output, input].map((array) => array.row(...position));
  const { xHat } = standardise(source, width, eps);
  mapRow(eps.type, width, target, (lanes) => xHat(lanes).mul(lanes.load(weight.row())).add(lanes.load(bias.row())));
});

const gradientKernel = kernel<Norm & { upstream: Grid; weightPartials: Grid; biasPartials: Grid; rowCount: Int }>(
  ({ output, upstream, input, weight, weightPartials, biasPartials, rows, rowCount, width, eps }, task) => {
    const { type } = eps;
    const [gradWeight, gradBias] = [weightPartials.at(task), biasPartials.at(task)];
    for (const sums of [gradWeight, gradBias]) eachVector(type, width, (lanes) => lanes.store(sums, eps.like(0)));

    const first = task.mul(ROWS_PER_PARTIAL);
    range(first, rowCount.min(first.add(ROWS_PER_PARTIAL)), 1, (row) => {
      const position = unravel(row, rows);
      const [target, g, source] = [output, upstream, input].map((array) => array.row(...position));
      const { xHat, scale } = standardise(source, width, eps);
      const gradXHat = (lanes: Lanes): Vector => lanes.load(g).mul(lanes.load(weight.row()));
      const mean = meanOf(eps, width, gradXHat);
      const projection = meanOf(eps, width, (lanes) => gradXHat(lanes).mul(xHat(lanes)));
      eachVector(type, width, (lanes) => {
        const [gradOutput, value] = [lanes.load(g), xHat(lanes)];
        lanes.store(target, gradXHat(lanes).sub(mean).sub(value.mul(projection)).mul(scale));
        lanes.store(gradWeight, lanes.load(gradWeight).add(gradOutput.mul(value)));
        lanes.store(gradBias, lanes.load(gradBias).add(gradOutput));
      });
    });
  },
);

/** Two-pass variance, since E[x²] - E[x]² cancels badly when the mean is large. */
function standardise(source: Row, width: Int, eps: Vector): { xHat(lanes: Lanes): Vector; scale: Vector } {
  const mean = meanOf(eps, width, (lanes) => lanes.load(source));
  const centred = (lanes: Lanes): Vector => lanes.load(source).sub(mean);
  const variance = meanOf(eps, width, (lanes) => centred(lanes).square());
  const scale = variance.like(1).div(variance.add(eps).sqrt());
  return { xHat: (lanes) => centred(lanes).mul(scale), scale };
}

function meanOf({ type }: Vector, width: Int, term: (lanes: Lanes) => Vector): Vector {
  return sumOf(type, width, term).div(convert(Vector.fromInt(width), type));
}

export function layerNormInto(output: View, x: View, weight: View, bias: View, eps: number): void {
  const { grids, rows, width } = alongRows([output, x], x.layout.shape.length - 1);
  const count = product(rows);
  layerNormKernel(
    {
      output: grids[0],
      input: grids[1],
      rows,
      width,
      weight: grid(weight),
      bias: grid(bias),
      eps: scalar(DTYPES[x.dtype].computesIn, eps),
    },
    { tasks: count, work: 4 * count * width },
  );
}

/** `outputs` are the input's gradient, and partial sums `[parts, width]` of the weight's and of the bias's. */
export function layerNormGradientInto(outputs: readonly View[], g: View, x: View, weight: View, eps: number): void {
  const [gradInput, gradWeight, gradBias] = outputs;
  const { grids, rows, width } = alongRows([gradInput, g, x], x.layout.shape.length - 1);
  const rowCount = product(rows);
  gradientKernel(
    {
      output: grids[0],
      upstream: grids[1],
      input: grids[2],
      rows,
      width,
      weight: grid(weight),
      weightPartials: grid(gradWeight),
      biasPartials: grid(gradBias),
      rowCount,
      eps: scalar(DTYPES[x.dtype].computesIn, eps),
    },
    { tasks: gradWeight.layout.shape[0], work: 8 * rowCount * width },
  );
}
