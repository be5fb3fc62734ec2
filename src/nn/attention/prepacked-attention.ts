import { product } from "../../core/shape.js";
import { broadcastTo, permuted, subview, transposed, type View } from "../../core/view.js";
import { PackedWeights } from "../../ops/matmul/packed-weights.js";
import type { Op } from "../../ops/op.js";
import { concat } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { attendToPrepacked } from "./prepacked-attention.cpu.js";

/** Keys and values that many steps attend to, each from `prepackMatrices` in any format but int8. */
export interface PrepackedKeyValues {
  /** `[heads, width, keys]`. */
  readonly key: Tensor;
  /** `[heads, keys, width]`. */
  readonly value: Tensor;
}

const weightsOf = (matrices: View): PackedWeights =>
  PackedWeights.behind(transposed(matrices), { byGroup: true }) as PackedWeights;

/** Takes the queries, each item's key and value, and an optional mask. Gives `[batch, queries, heads, width]`. */
const prepackedAttentionOp: Op<undefined> = {
  name: "prepacked attention",

  infer: ([{ shape }, , value]) => [{ shape: [shape[0], shape[2], shape[1], value.shape[2]], dtype: "float32" }],

  cpu([query, ...rest], [output]) {
    const [[batch, , queries], keys] = [query.layout.shape, rest[0].layout.shape[2]];
    const mask = rest[2 * batch] && broadcastTo(rest[2 * batch], [queries, keys]);
    for (let item = 0; item < batch; item++) {
      const factors = rest.slice(2 * item, 2 * item + 2).map(weightsOf);
      attendToPrepacked(permuted(subview(output, 0, item), [1, 0, 2]), subview(query, 0, item), factors, keys, mask);
    }
  },

  arithmetic: ([query, key], [output]) => ({
    detail: `of width ${query.shape[3]}`,
    flops: 2 * key.shape[2] * (product(query.shape) + product(output.shape)),
  }),
};

/**
 * Attention from scaled queries, `[batch, heads, queries, width]` with a dense last axis, each item to its own keys and
 * values. The mask is `[queries, keys]`. It has no gradient.
 */
export function prepackedAttention(queries: Tensor, items: readonly PrepackedKeyValues[], mask?: Tensor): Tensor {
  return scope(() => {
    if (queries.device === "cpu") {
      const inputs = [queries, ...items.flatMap(({ key, value }) => [key, value]), ...(mask ? [mask] : [])];
      return apply(prepackedAttentionOp, inputs, undefined)[0].transpose(1, 2);
    }
    const attended = items.map(({ key, value }, item) => {
      const scores = queries.narrow(0, item, 1).matmul(key);
      return (mask ? scores.add(mask) : scores).softmax(-1).matmul(value);
    });
    return attended.length > 1 ? concat(attended) : attended[0];
  });
}
