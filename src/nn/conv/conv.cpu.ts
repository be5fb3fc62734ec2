import { rowMajor } from "../../core/layout.js";
import { untilOperationEnds } from "../../core/temporaries.js";
import { permuted, repeated, splitAxis, transposed, type View, withLayout } from "../../core/view.js";
import { rowMajorView } from "../../ops/map/write.js";
import { gemm } from "../../ops/matmul/cpu/gemm.js";
import { convolvePrepacked } from "../../ops/matmul/cpu/prepacked.js";
import { PackedWeights } from "../../ops/matmul/packed-weights.js";
import { type ConvAttrs, resultsByGroup, windowsByGroup } from "./groups.js";

/** Implicit GEMM: the im2col matrix is a view of overlapping windows of the input, and is not copied out first. */
export function convolveInto(output: View, x: View, weight: View, extras: readonly View[], attrs: ConvAttrs): void {
  const { dilation, groups, epilogue } = attrs;
  const [outputs, channels, taps] = weight.layout.shape;
  const results = resultsByGroup(output, extras, groups);
  const packed = packedFormOf(weight, output, groups, dilation);
  if (packed) {
    const signal = permuted(splitAxis(x, 1, groups), [0, 1, 3, 2]);
    convolvePrepacked(results, signal, packed, { ...attrs, areFrozen: packed === weight.storage });
    return;
  }

  const dense = rowMajorView(weight);
  const filters = withLayout(dense, { ...rowMajor([outputs, channels * taps]), offset: dense.layout.offset });
  gemm({
    rows: repeated(splitAxis(filters, 0, groups), 0, x.layout.shape[0]), // [batch, groups, outputs, channels * taps]
    columns: windowsByGroup(x, taps, attrs),
    output: transposed(results[0]), // [batch, groups, outputs, frames]
    extras: results.slice(1).map(transposed),
    epilogue,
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
