import { product } from "../../core/shape.js";
import { broadcastTo, type View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, ROW_AND_POSITION, source, target } from "../../gpu/arrays.js";
import { gpu } from "../../gpu/device.js";
import { kernel } from "../../gpu/kernel.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { copyInto } from "../map/write.js";
import { rankOnGpu } from "../rank/rank.gpu.js";
import { croppedTo, unbroadcast } from "./indexed.js";

/** Arrays are `(row, position)`. */
type Indexed = { output: Argument; indices: Argument; isInRange: Argument; length: number; inner: number };

const gatherKernel = kernel<Indexed & { input: Argument }>(
  () => /* wgsl */ `
    fn each(index: i32) {
      ${ROW_AND_POSITION}
      let chosen = indices(row, position);
      if (isInRange(chosen)) { setOutput(row, position, input(row, chosen)); } else { setOutput(row, position, 0); }
    }`,
);

/**
 * A sort-based, deterministic scatter-add, since WGSL has no float atomics. `order` sorts each row's indices, and the
 * first of a run of equal ones adds all their values, in the CPU's order.
 */
const scatterKernel = kernel<Indexed & { values: Argument; order: Argument }>(
  () => /* wgsl */ `
    fn each(index: i32) {
      ${ROW_AND_POSITION}
      let chosen = indices(row, order(row, position));
      if ((position > 0 && indices(row, order(row, position - 1)) == chosen) || !isInRange(chosen)) { return; }
      var total = output(row, chosen);
      for (var next = position; next < params.length && indices(row, order(row, next)) == chosen; next++) {
        total += values(row, order(row, next));
      }
      setOutput(row, chosen, total);
    }`,
);

export function gatherOnGpu(operation: string, output: View, input: View, indices: View, axis: number): void {
  const { shape } = indices.layout;
  const cropped = croppedTo(input, shape.with(axis, input.layout.shape[axis]));
  gatherKernel(
    {
      ...indexed(operation, indices, cropped, axis),
      output: target(output, along(axis)),
      input: source(cropped, along(axis)),
    },
    product(shape),
  );
}

export function scatterAddOnGpu(
  operation: string,
  output: View,
  base: View,
  indices: View,
  values: View,
  axis: number,
): void {
  const { shape } = indices.layout;
  copyInto(output, base);
  if (product(shape) === 0) return;
  const indexRows = croppedTo(indices, unbroadcast(indices).layout.shape.with(axis, shape[axis]));
  const order = temporaryOnGpu("int32", indexRows.layout.shape);
  rankOnGpu(order, indexRows, { axis, k: shape[axis], largest: false });
  const cropped = croppedTo(output, shape.with(axis, output.layout.shape[axis]));
  scatterKernel(
    {
      ...indexed(operation, indices, cropped, axis),
      output: target(cropped, along(axis)),
      values: source(croppedTo(values, shape), along(axis)),
      order: source(broadcastTo(order, shape), along(axis)),
    },
    product(shape),
  );
}

function indexed(operation: string, indices: View, cropped: View, axis: number): Omit<Indexed, "output"> {
  const { shape } = indices.layout;
  return {
    indices: source(indices, along(axis)),
    isInRange: gpu().indexCheck.within(operation, cropped.layout.shape[axis]),
    length: shape[axis],
    inner: product(shape.slice(axis + 1)),
  };
}
