import { unfold } from "../../core/layout.js";
import { permuted, relaid, repeated, splitAxis, stretched, type View } from "../../core/view.js";
import { multiplyOnGpu } from "../../ops/matmul/matmul.gpu.js";
import type { ConvAttrs } from "./conv.cpu.js";

/** As on the CPU, a product of overlapping windows with the weights, where the windows are only a view. */
export function convolveOnGpu(
  output: View,
  x: View,
  weight: View,
  extras: readonly View[],
  { stride, dilation, groups, finish }: ConvAttrs,
): void {
  const size = weight.layout.shape[2];
  const windows = splitAxis(relaid(x, unfold(x.layout, { axis: 2, size, hop: stride, dilation })), 1, groups);
  const filters = repeated(splitAxis(weight, 0, groups), 0, x.layout.shape[0]);
  const byGroup = (view: View): View =>
    permuted(splitAxis(stretched(view, output.layout.shape), 2, groups), [0, 2, 1, 3]);

  multiplyOnGpu({
    left: permuted(windows, [0, 1, 3, 2, 4]), // [batch, groups, frames, channels, taps]
    right: filters, // [batch, groups, outputs, channels, taps]
    output: byGroup(output), // [batch, groups, frames, outputs]
    extras: extras.map(byGroup),
    finish,
  });
}
