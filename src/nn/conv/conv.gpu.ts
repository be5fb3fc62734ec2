import { repeated, splitAxis, type View } from "../../core/view.js";
import { multiplyOnGpu } from "../../ops/matmul/matmul.gpu.js";
import { type ConvAttrs, resultsByGroup, windowsByGroup } from "./groups.js";

/** As on the CPU, a product of overlapping windows with the weights, where the windows are only a view. */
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
