import { DTYPES } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import { mergedLeading, type View } from "../../core/view.js";
import { type Grid, grid, scalar } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { convert, eachVector, type Int, type Lanes, sumOf, unravel, Vector } from "../../cpu/wasm/index.js";

const layerNormKernel = kernel<{
  output: Grid;
  input: Grid;
  weight: Grid;
  bias: Grid;
  rows: Int[];
  width: Int;
  eps: Vector;
}>(({ output, input, weight, bias, rows, width, eps }, task) => {
  const { type } = eps;
  const position = unravel(task, rows);
  const [source, target] = [input.row(...position), output.row(...position)];
  const count = convert(Vector.fromInt(width), type);

  // Two passes: the mean of squares less the squared mean cancels badly when the mean is large.
  const mean = sumOf(type, width, (lanes) => lanes.load(source)).div(count);
  const centred = (lanes: Lanes): Vector => lanes.load(source).sub(mean);
  const variance = sumOf(type, width, (lanes) => centred(lanes).square()).div(count);
  const scale = eps.like(1).div(variance.add(eps).sqrt());

  eachVector(type, width, (lanes) => {
    const normal = centred(lanes).mul(scale);
    lanes.store(target, normal.mul(lanes.load(weight.row())).add(lanes.load(bias.row())));
  });
});

export function layerNormInto(output: View, x: View, weight: View, bias: View, eps: number): void {
  const [target, source] = mergedLeading([output, x], 1);
  const rows = source.layout.shape.slice(0, -1);
  const [width] = weight.layout.shape;
  layerNormKernel(
    {
      output: grid(target),
      input: grid(source),
      weight: grid(weight),
      bias: grid(bias),
      rows,
      width,
      eps: scalar(DTYPES[x.dtype].computesIn, eps),
    },
    { tasks: product(rows), work: 4 * product(rows) * width },
  );
}
