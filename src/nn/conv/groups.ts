/** A convolution's operands, seen by group. Nothing is copied. */
import { unfold } from "../../core/layout.js";
import { broadcastTo, permuted, splitAxis, type View, withLayout } from "../../core/view.js";
import type { ProductAttrs } from "../../ops/matmul/product.js";

export interface ConvAttrs extends ProductAttrs {
  readonly stride: number;
  readonly dilation: number;
  readonly groups: number;
}

/** `[batch, channels, length]` as `[batch, groups, frames, channels, taps]`. */
export function windowsByGroup(x: View, taps: number, { stride, dilation, groups }: ConvAttrs): View {
  const windows = withLayout(x, unfold(x.layout, { axis: 2, size: taps, hop: stride, dilation }));
  return permuted(splitAxis(windows, 1, groups), [0, 1, 3, 2, 4]);
}

/** The output and then the extras, each as `[batch, groups, frames, outputs]`. */
export function resultsByGroup(output: View, extras: readonly View[], groups: number): View[] {
  return [output, ...extras].map((view) =>
    permuted(splitAxis(broadcastTo(view, output.layout.shape), 2, groups), [0, 2, 1, 3]),
  );
}
