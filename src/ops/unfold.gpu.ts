import type { Windows } from "../core/layout.js";
import { allAxes, product } from "../core/shape.js";
import type { View } from "../core/view.js";
import { type Argument, alias } from "../gpu/argument.js";
import { FLAT, ROW_AND_POSITION, source, target, typeOf } from "../gpu/arrays.js";
import { kernel } from "../gpu/kernel.js";

/** Overlap-add as a gather: each output sums the windows that cover it, so no two invocations write one element. */
const overlapKernel = kernel<
  Required<Omit<Windows, "axis">> & {
    Value: Argument;
    windows: Argument;
    output: Argument;
    length: number;
    inner: number;
    count: number;
  }
>(
  () => /* wgsl */ `
    fn each(index: i32) {
      ${ROW_AND_POSITION}
      let earliest = (max(position - (params.size - 1) * params.dilation, 0) + params.hop - 1) / params.hop;
      var total = Value();
      for (var window = earliest; window < min(position / params.hop + 1, params.count); window++) {
        let distance = position - window * params.hop;
        if (distance % params.dilation == 0) { total += windows(row, window, distance / params.dilation); }
      }
      setOutput(index, total);
    }`,
);

export function overlapAddOnGpu(output: View, input: View, { axis, size, hop, dilation = 1 }: Windows): void {
  const { shape } = output.layout;
  overlapKernel(
    {
      Value: alias(typeOf(output)),
      windows: source(input, () => [allAxes(shape.length).toSpliced(axis, 1), [axis], [shape.length]]),
      output: target(output, FLAT),
      length: shape[axis],
      inner: product(shape.slice(axis + 1)),
      count: input.layout.shape[axis],
      size,
      hop,
      dilation,
    },
    product(shape),
  );
}
