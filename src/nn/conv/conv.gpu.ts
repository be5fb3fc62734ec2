import { repeated, splitAxis, type View } from "../../core/view.js";
import { multiplyOnGpu } from "../../ops/matmul/matmul.gpu.js";
import { type ConvAttrs, resultsByGroup, windowsByGroup } from "./groups.js";

/** Implicit GEMM: the im2col matrix is only a strided view of overlapping windows. */
export function convolveOnGpu(output: View, x: View, weight: View, extras: readonly View[], attrs: ConvAttrs): void {
  const { groups, epilogue } = attrs;
  const results = resultsByGroup(output, extras, groups);
  multiplyOnGpu({
    left: windowsByGroup(x, weight.layout.shape[2], attrs),
    right: repeated(splitAxis(weight, 0, groups), 0, x.layout.shape[0]), // [batch, groups, outputs, channels, taps]
    output: results[0],
    extras: results.slice(1),
    epilogue,
  });
}
