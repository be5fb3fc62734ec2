import { isRowMajor, rowMajor } from "../../core/layout.js";
import { product } from "../../core/shape.js";
import { axisLast, type View, withLayout } from "../../core/view.js";
import { temporary } from "../../cpu/storage.js";
import { copyInto, rowMajorView } from "../map/write.js";
import type { Op } from "../op.js";
import { rankByHeap } from "./heap.cpu.js";
import { rankByRadix } from "./radix.cpu.js";
import { rankOnGpu } from "./rank.gpu.js";

/** A heap's cost grows with k, and that of a radix sort with the row's length, from a floor for its tables. */
const suitsHeap = (k: number, length: number): boolean => k <= 32 || k * 128 <= length;

/** The indices of the `k` best values along an axis, best first. */
export const rank: Op<{ axis: number; k: number; largest: boolean }> = {
  name: "topk",

  infer: ([{ shape }], { axis, k }) => [{ shape: shape.with(axis, k), dtype: "int32" }],

  cpu([input], [output], { axis, k, largest }) {
    const [source, target] = [axisLast(input, axis), axisLast(output, axis)];
    const indices = isRowMajor(target.layout) ? target : temporary("int32", target.layout.shape);
    const select = suitsHeap(k, input.layout.shape[axis]) ? rankByHeap : rankByRadix;
    select(asRows(indices), asRows(rowMajorView(source)), largest);
    if (indices !== target) copyInto(target, indices);
  },

  gpu: ([input], [output], attrs) => rankOnGpu(output, input, attrs),
};

/** A row-major view as `[rows, length]`. */
function asRows(view: View): View {
  const { shape, offset } = view.layout;
  return withLayout(view, { ...rowMajor([product(shape.slice(0, -1)), ...shape.slice(-1)]), offset });
}
