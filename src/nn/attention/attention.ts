import { DTYPES } from "../../core/dtype.js";
import { checkOptions } from "../../core/errors.js";
import { formatShape, type Shape, sameShape, shapeError } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { fuse } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { attendInto } from "./attention.cpu.js";

export interface AttentionOptions {
  /** Multiplies the scores. The default is one over the root of the keys' width. */
  scale?: number;
}

const scoreGradient = fuse((g, weight, meanOfG, scale) => g.sub(meanOfG).mul(weight).mul(scale));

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

  cpu: ([query, key, value], [output], attrs) =>
    attendInto(output, query, key, value, scaleFor(key.layout.shape, attrs)),

  gradient: {
    // The weights are computed again, so that only one layer's are ever held.
    saves: () => [0, 1, 2],
    backward({ upstream, saved, attrs }) {
      const [g, query, key, value] = [upstream[0].transpose(1, 2), ...saved].map((x) =>
        x.cast(DTYPES[x.dtype].computesIn),
      );
      const scale = scaleFor(key.shape, attrs);
      const weights = query.mul(scale).matmul(key.transpose(2, 3)).softmax();
      const ofWeights = g.matmul(value.transpose(2, 3));
      const ofScores = scoreGradient(ofWeights, weights, ofWeights.mul(weights).sum(-1, { keepDims: true }), scale);
      return [ofScores.matmul(key), ofScores.transpose(2, 3).matmul(query), weights.transpose(2, 3).matmul(g)];
    },
  },
};

function scaleFor(keyShape: Shape, { scale }: AttentionOptions): number {
  return scale ?? 1 / Math.sqrt(keyShape[3]);
}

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
