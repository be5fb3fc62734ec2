import { rowMajor, unfold } from "../../core/layout.js";
import { permuted, relaid, repeated, splitAxis, stretched, type View } from "../../core/view.js";
import { rowMajorView } from "../../ops/map/write.js";
import { multiply } from "../../ops/matmul/driver.js";
import type { ProductAttrs } from "../../ops/matmul/matmul.js";

export interface ConvAttrs extends ProductAttrs {
  readonly stride: number;
  readonly dilation: number;
  readonly groups: number;
}

/** A product of the weights with overlapping windows of the input, which are a view: nothing is copied out first. */
export function convolveInto(
  output: View,
  x: View,
  weight: View,
  extras: readonly View[],
  { stride, dilation, groups, finish }: ConvAttrs,
): void {
  const [outputs, channels, taps] = weight.layout.shape;
  const dense = rowMajorView(weight);
  const filters = relaid(dense, { ...rowMajor([outputs, channels * taps]), offset: dense.layout.offset });
  const windows = splitAxis(relaid(x, unfold(x.layout, { axis: 2, size: taps, hop: stride, dilation })), 1, groups);
  const byGroup = (view: View): View =>
    permuted(splitAxis(stretched(view, output.layout.shape), 2, groups), [0, 2, 3, 1]);

  multiply({
    rows: repeated(splitAxis(filters, 0, groups), 0, x.layout.shape[0]), // [batch, groups, outputs, channels * taps]
    columns: permuted(windows, [0, 1, 3, 2, 4]), // [batch, groups, frames, channels, taps]
    output: byGroup(output), // [batch, groups, outputs, frames]
    extras: extras.map(byGroup),
    finish,
  });
}
