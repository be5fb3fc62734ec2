import { checkOptions } from "../../core/errors.js";
import { formatShape, sameShape, shapeError } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { attendInto } from "./attention.cpu.js";

export interface AttentionOptions {
  /** Multiplies the scores. The default is one over the root of the keys' width. */
  scale?: number;
}

/** Gives `[batch, queries, heads, width]`, so that joining the heads afterwards needs no copy. */
const attentionOp: Op<AttentionOptions> = {
  name: "attention",

  infer(inputs) {
    const [query, key, value] = inputs.map((input) => input.shape);
    const fits =
      inputs.every(({ shape }) => shape.length === 4) &&
      sameShape(query.toSpliced(2, 1), key.toSpliced(2, 1)) &&
      sameShape(key.slice(0, 3), value.slice(0, 3)) &&
      key[2] * key[3] > 0;
    if (!fits) {
      const shapes = inputs.map((input) => formatShape(input.shape)).join(", ");
      throw shapeError(
        "attention",
        `expected [batch, heads, length, width] with a value for each key, but got ${shapes}`,
      );
    }
    return [{ shape: [query[0], query[2], query[1], value[3]], dtype: sharedFloatType("attention", inputs) }];
  },

  cpu([query, key, value], [output], { scale = 1 / Math.sqrt(key.layout.shape[3]) }) {
    attendInto(output, query, key, value, scale);
  },
};

/**
 * `softmax(query · keyᵀ * scale) · value` on `[batch, heads, length, width]`, without ever holding all the scores.
 *
 * @example
 * attention(query, key, value);
 */
export function attention(query: Tensor, key: Tensor, value: Tensor, options: AttentionOptions = {}): Tensor {
  checkOptions("attention", options, ["scale"]);
  return scope(() => apply(attentionOp, [query, key, value], options)[0].transpose(1, 2));
}
