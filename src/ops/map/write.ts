/** Elementwise writes into views on either device, for operations that are made of them. */
import { type ComputeType, DTYPES, type DType } from "../../core/dtype.js";
import { Formula, IDENTITY } from "../../core/formula.js";
import { isRowMajor } from "../../core/layout.js";
import type { Shape } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { temporary } from "../../cpu/storage.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { mapOnCpu } from "./map.cpu.js";
import { mapOnGpu } from "./map.gpu.js";

/** Writes `formula` of the broadcast `inputs` into any view. An input may be `output` itself, but not overlap it. */
export function mapInto(
  output: View,
  inputs: readonly View[],
  formula: Formula,
  type: ComputeType = DTYPES[output.dtype].computesIn,
): void {
  (output.storage.device === "cpu" ? mapOnCpu : mapOnGpu)(output, inputs, formula, type);
}

export function copyInto(output: View, input: View): void {
  mapInto(output, [input], IDENTITY, output.dtype === "float64" ? "float64" : DTYPES[input.dtype].computesIn);
}

export function fill(output: View, value: number): void {
  mapInto(output, [], Formula.constant(output.dtype === "bool" ? Number(value !== 0) : value));
}

/** Scratch on a view's device, which lasts until the current operation ends. */
export function temporaryOnDeviceOf({ storage }: View, dtype: DType, shape: Shape): View {
  return (storage.device === "cpu" ? temporary : temporaryOnGpu)(dtype, shape);
}

/** A row-major copy that lasts until the current operation ends. */
export function temporaryCopy(view: View, dtype: DType = view.dtype): View {
  const copy = temporaryOnDeviceOf(view, dtype, view.layout.shape);
  copyInto(copy, view);
  return copy;
}

/** The view itself if it is row-major, and otherwise a temporary copy. */
export function rowMajorView(view: View): View {
  return isRowMajor(view.layout) ? view : temporaryCopy(view);
}
