import { checkOptions } from "../../core/checks.js";
import { formatShape, shapeError } from "../../core/shape.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import { isRecorded } from "../../tensor/tape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { type AttentionOptions, additiveMask, attend } from "./attention.js";

/** The options of `relativeAttention`. */
export interface RelativeAttentionOptions extends AttentionOptions {
  /** `[heads, width]`, added to the queries where they meet the keys. The paper calls it u. */
  contentBias?: Tensor;
  /** `[heads, width]`, added to the queries where they meet the positions. The paper calls it v. */
  positionBias?: Tensor;
}

/**
 * `attention` with relative positions, as in Transformer-XL and the Conformer. Each query is also scored against the row
 * of `positions` for its distance from the key. They are `[heads, queries + keys - 1, width]`, and run from the last
 * query's distance after the first key down to the first query's distance before the last key.
 *
 * @example
 * const [query, key, value] = [ones([2, 1]), zeros([2, 1]), tensor([[2], [4]])];
 * const toItself = tensor([[0], [100], [0]]);
 * relativeAttention(query, key, value, toItself); // [[2], [4]]
 */
export function relativeAttention(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  positions: Tensor,
  options: RelativeAttentionOptions = {},
): Tensor {
  checkOptions("relativeAttention", options, ["scale", "mask", "causal", "contentBias", "positionBias"]);
  const { contentBias, positionBias, mask, causal } = options;
  checkTensors("relativeAttention", [query, key, value, positions, contentBias ?? query, positionBias ?? query]);
  const [[queries, width], keys] = [query.shape.slice(-2), key.shape.at(-2) as number];
  if (positions.shape.at(-2) !== queries + keys - 1 || positions.shape.at(-1) !== width) {
    const shapes = [query, key, positions].map(({ shape }) => formatShape(shape));
    const expected = `positions of [heads, queries + keys - 1, width] for ${shapes[0]} and ${shapes[1]}`;
    throw shapeError("relativeAttention", `expected ${expected}, but got ${shapes[2]}`);
  }
  const { scale = 1 / Math.sqrt(width) } = options;

  return scope(() => {
    const withBias = (bias: Tensor | undefined): Tensor => (bias ? query.add(bias.unsqueeze(-2)) : query);
    const [inputs, positionQuery] = [[withBias(contentBias), key, value], withBias(positionBias)];
    if (query.device === "cpu" && !isRecorded([...inputs, positionQuery, positions, mask ?? query]))
      return attend(inputs, { scale, causal, mask }, [positionQuery, positions]);
    const scores = byKey(positionQuery.mul(scale).matmul(positions.transpose(-1, -2)), keys);
    return attend(inputs, { scale, causal, mask: mask ? scores.add(additiveMask(mask, scores.shape)) : scores });
  });
}

/** The relative shift, as a view: from `[..., queries, distances]`, each row starts one element earlier than the last. */
function byKey(scores: Tensor, keys: number): Tensor {
  const [queries, distances] = scores.shape.slice(-2);
  if (queries === 1) return scores;
  return scores
    .flatten(-2)
    .narrow(-1, queries - 1, queries * (distances - 1))
    .reshape(scores.shape.with(-1, distances - 1))
    .narrow(-1, 0, keys);
}
