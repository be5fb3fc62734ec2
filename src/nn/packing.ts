import { rowMajor } from "../core/layout.js";
import type { Shape } from "../core/shape.js";
import { releaseTemporaries } from "../core/temporaries.js";
import type { View } from "../core/view.js";
import { PackedWeights, type WeightFormatName } from "../ops/matmul/packed-weights.js";
import { Tensor } from "../tensor/tensor.js";

/** A float32 tensor that only products and an `Embedding` can read, as their weights. `packInto` fills it. */
export function allocatePacked(shape: Shape, groups: number, format: WeightFormatName): Tensor {
  return new Tensor({
    storage: new PackedWeights(shape, groups, format),
    dtype: "float32",
    layout: rowMajor(shape),
  });
}

export function packInto(target: Tensor, weights: View, firstOutput = 0): void {
  try {
    (target.storage as PackedWeights).fill(weights, firstOutput);
  } finally {
    releaseTemporaries();
  }
}

export function prepacked(weights: View, groups = 1, format: WeightFormatName = "float32"): Tensor {
  const packed = allocatePacked(weights.layout.shape, groups, format);
  packInto(packed, weights);
  return packed;
}

/** A frozen convolution's weights, prepacked if they are on the CPU. The result belongs to the caller's scope. */
export function prepackFilters(weights: Tensor, groups: number, format?: WeightFormatName): Tensor {
  return weights.device === "cpu" ? prepacked(weights, groups, format) : weights;
}

/** The same for `[count, depth, columns]`, which can then only be the second factor of `matmul`. */
export function prepackMatrices(matrices: Tensor, format?: WeightFormatName): Tensor {
  const [count, depth, columns] = matrices.shape;
  const rows = matrices.transpose(1, 2).reshape([count * columns, depth]);
  return prepackFilters(rows, count, format).reshape([count, columns, depth]).transpose(1, 2);
}
