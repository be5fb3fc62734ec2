import { product } from "../../core/shape.js";
import { broadcastTo, type View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, ROW_AND_PLACE, source, target } from "../../gpu/arrays.js";
import { gpu } from "../../gpu/device.js";
import { kernel } from "../../gpu/kernel.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { copyInto } from "../map/write.js";
import { rankOnGpu } from "../rank/rank.gpu.js";
import { cornerOf, distinct } from "./indexed.js";

/** Arrays are `(row, place)`. */
type Indexed = { output: Argument; indices: Argument; isInRange: Argument; length: number; inner: number };

const gatherKernel = kernel<Indexed & { input: Argument }>(
  () => /* wgsl */ `
    fn each(index: i32) {
      ${ROW_AND_PLACE}
      let chosen = indices(row, place);
      if (isInRange(chosen)) { setOutput(row, place, input(row, chosen)); } else { setOutput(row, place, 0); }
    }`,
);

/**
 * `order` sorts each row's indices. The first of a run of equal ones adds all their values, in the CPU's order, so the
 * result is always the same. WGSL has no atomics for floats.
 */
const scatterKernel = kernel<Indexed & { values: Argument; order: Argument }>(
  () => /* wgsl */ `
    fn each(index: i32) {
      ${ROW_AND_PLACE}
      let chosen = indices(row, order(row, place));
      if ((place > 0 && indices(row, order(row, place - 1)) == chosen) || !isInRange(chosen)) { return; }
      var total = output(row, chosen);
      for (var next = place; next < given.length && indices(row, order(row, next)) == chosen; next++) {
        total += values(row, order(row, next));
      }
      setOutput(row, chosen, total);
    }`,
);

export function gatherOnGpu(operation: string, output: View, input: View, indices: View, axis: number): void {
  const { shape } = indices.layout;
  const reached = cornerOf(input, shape.with(axis, input.layout.shape[axis]));
  gatherKernel(
    {
      ...indexed(operation, indices, reached, axis),
      output: target(output, along(axis)),
      input: source(reached, along(axis)),
    },
    product(shape),
  );
}

export function scatterAddOnGpu(
  operation: string,
  output: View,
  [base, indices, values]: readonly View[],
  axis: number,
): void {
  const { shape } = indices.layout;
  copyInto(output, base);
  if (product(shape) === 0) return;
  const lines = cornerOf(indices, distinct(indices).layout.shape.with(axis, shape[axis]));
  const order = temporaryOnGpu("int32", lines.layout.shape);
  rankOnGpu(order, lines, { axis, k: shape[axis], largest: false });
  const reached = cornerOf(output, shape.with(axis, output.layout.shape[axis]));
  scatterKernel(
    {
      ...indexed(operation, indices, reached, axis),
      output: target(reached, along(axis)),
      values: source(cornerOf(values, shape), along(axis)),
      order: source(broadcastTo(order, shape), along(axis)),
    },
    product(shape),
  );
}

function indexed(operation: string, indices: View, reached: View, axis: number): Omit<Indexed, "output"> {
  const { shape } = indices.layout;
  return {
    indices: source(indices, along(axis)),
    isInRange: gpu().indexCheck.within(operation, reached.layout.shape[axis]),
    length: shape[axis],
    inner: product(shape.slice(axis + 1)),
  };
}
