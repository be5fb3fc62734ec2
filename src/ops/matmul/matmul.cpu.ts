import { broadcastTo, mergedLeading, permuted, transposed, type View } from "../../core/view.js";
import { gemm } from "./cpu/gemm.js";
import { MAX_GEMV_COLUMNS } from "./cpu/gemv.js";
import { multiplyPrepacked } from "./cpu/prepacked.js";
import { PackedWeights } from "./packed-weights.js";
import type { ProductAttrs } from "./product.js";

export function matmulInto(output: View, a: View, b: View, extras: readonly View[], attrs: ProductAttrs): void {
  const packed = PackedWeights.behind(transposed(b), { byGroup: true });
  if (packed) {
    multiplyPrepacked(output, a, packed, extras, attrs);
    return;
  }
  const { epilogue } = attrs;
  const { shape } = output.layout;
  const batch = shape.slice(0, -2);
  const [left, right] = [a, transposed(b)].map((view) => broadcastTo(view, [...batch, ...view.layout.shape.slice(-2)]));
  const results = [output, ...extras.map((extra) => broadcastTo(extra, shape))];
  const [x, y, target, ...operands] = foldBatchIntoRows(left, right, results);

  // Except in GEMV, the operand that is read in place must be dense in depth.
  // If neither is, the driver copies it, so take the smaller.
  const isDense = (view: View): boolean => view.layout.strides.at(-1) === 1;
  const [m, n] = target.layout.shape.slice(-2);
  if (isDense(y) || (m <= MAX_GEMV_COLUMNS && m < n) || (!isDense(x) && n < m)) {
    gemm({ rows: y, columns: x, output: transposed(target), extras: operands.map(transposed), epilogue });
  } else {
    gemm({ rows: x, columns: y, output: target, extras: operands, epilogue });
  }
}

/** Where the whole batch shares `right`, as it shares a layer's weights, one tall product does the work of many. */
function foldBatchIntoRows(left: View, right: View, results: readonly View[]): View[] {
  const rank = left.layout.shape.length;
  const isShared = right.layout.strides
    .slice(0, -2)
    .every((stride, axis) => stride === 0 || left.layout.shape[axis] === 1);
  const [x, ...others] = mergedLeading([left, ...results], 1);
  if (!isShared || x.layout.shape.length !== 2) return mergedLeading([left, right, ...results], 2);
  return [x, permuted(right, [rank - 2, rank - 1]), ...others];
}
