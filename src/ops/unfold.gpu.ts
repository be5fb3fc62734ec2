import type { Windows } from "../core/layout.js";
import { allAxes, product } from "../core/shape.js";
import type { View } from "../core/view.js";
import { type Argument, alias } from "../gpu/argument.js";
import { FLAT, ROW_AND_PLACE, source, target, typeOf } from "../gpu/arrays.js";
import { kernel } from "../gpu/kernel.js";

/** Each place of the result looks for the windows that cover it, so no two invocations write to one place. */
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
      ${ROW_AND_PLACE}
      let earliest = (max(place - (given.size - 1) * given.dilation, 0) + given.hop - 1) / given.hop;
      var total = Value();
      for (var window = earliest; window < min(place / given.hop + 1, given.count); window++) {
        let distance = place - window * given.hop;
        if (distance % given.dilation == 0) { total += windows(row, window, distance / given.dilation); }
      }
      setOutput(index, total);
    }`,
);

export function overlapSumOnGpu(output: View, input: View, { axis, size, hop, dilation = 1 }: Windows): void {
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
