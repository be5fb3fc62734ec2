import { rowMajor, unfold } from "../../core/layout.js";
import { untilOperationEnds } from "../../core/temporaries.js";
import { permuted, relaid, repeated, splitAxis, stretched, transposed, type View } from "../../core/view.js";
import { rowMajorView } from "../../ops/map/write.js";
import { multiply } from "../../ops/matmul/driver.js";
import { convolveByPacked } from "../../ops/matmul/packed.cpu.js";
import { PackedWeights } from "../../ops/matmul/packed-weights.js";
import type { ProductAttrs } from "../../ops/matmul/product.js";

export interface ConvAttrs extends ProductAttrs {
  readonly stride: number;
  readonly dilation: number;
  readonly groups: number;
}

/** A product of the weights with overlapping windows of the input, which are a view: nothing is copied out first. */
export function convolveInto(output: View, x: View, weight: View, extras: readonly View[], attrs: ConvAttrs): void {
  const { stride, dilation, groups, finish } = attrs;
  const [outputs, channels, taps] = weight.layout.shape;
  const byGroup = (view: View): View =>
    permuted(splitAxis(stretched(view, output.layout.shape), 2, groups), [0, 2, 1, 3]);
  const results = [output, ...extras].map(byGroup); // [batch, groups, frames, outputs]
  const packed = packedFormOf(weight, output, groups, dilation);
  if (packed) {
    convolveByPacked(results, permuted(splitAxis(x, 1, groups), [0, 1, 3, 2]), packed, stride, attrs);
    return;
  }

  const dense = rowMajorView(weight);
  const filters = relaid(dense, { ...rowMajor([outputs, channels * taps]), offset: dense.layout.offset });
  const windows = splitAxis(relaid(x, unfold(x.layout, { axis: 2, size: taps, hop: stride, dilation })), 1, groups);
  multiply({
    rows: repeated(splitAxis(filters, 0, groups), 0, x.layout.shape[0]), // [batch, groups, outputs, channels * taps]
    columns: permuted(windows, [0, 1, 3, 2, 4]), // [batch, groups, frames, channels, taps]
    output: transposed(results[0]), // [batch, groups, outputs, frames]
    extras: results.slice(1).map(transposed),
    finish,
  });
}

/** Where there are more frames than outputs, packing the weights for one use costs less than packing the windows. */
function packedFormOf(weight: View, output: View, groups: number, dilation: number): PackedWeights | undefined {
  if (weight.storage instanceof PackedWeights) return PackedWeights.behind(weight);
  const [batch, frames, outputs] = output.layout.shape;
  if (output.dtype !== "float32" || dilation > 1 || batch * frames < outputs / groups) return undefined;
  const packed = new PackedWeights(weight.layout.shape, groups, "float32");
  untilOperationEnds({ storage: packed });
  packed.fill(weight);
  return packed;
}
