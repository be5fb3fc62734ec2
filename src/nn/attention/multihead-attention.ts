import { checkOptions } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { formatShape, shapeError } from "../../core/shape.js";
import { checkTensors } from "../../tensor/handle.js";
import type { Tensor } from "../../tensor/tensor.js";
import { Linear, linear } from "../linear.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { attention } from "./attention.js";
import { joinHeads, splitHeads } from "./heads.js";

/** The options of `MultiheadAttention`. */
export interface MultiheadAttentionOptions extends LayerOptions {
  /** Whether the projections have biases, as by default. */
  bias?: boolean;
  /** Whether tensors are `[batch, length, width]`. The default is `[length, batch, width]`, as in PyTorch. */
  batchFirst?: boolean;
}

/** Which keys a query may not see. As in PyTorch, true hides a key, and floats are added to the scores. */
export interface AttentionMasks {
  /** `[queries, keys]`, or `[batch * heads, queries, keys]`. */
  attnMask?: Tensor;
  /** `[batch, keys]`. */
  keyPaddingMask?: Tensor;
  /** Hides later keys. */
  isCausal?: boolean;
}

/**
 * `attention` between projections of its own. Its parameters have PyTorch's names. It gives the result alone, since the
 * weights of attention are never held.
 *
 * @example
 * const x = zeros([2, 5, 16]);
 * new MultiheadAttention(16, 4, { batchFirst: true }).call(x, x, x).shape; // [2, 5, 16]
 */
export class MultiheadAttention extends Module {
  /** `[3 * width, width]`, for the queries, the keys and the values. */
  readonly in_proj_weight: Tensor;
  /** `[3 * width]`. */
  readonly in_proj_bias: Tensor | undefined;
  /** Applied to the joined heads. */
  readonly out_proj: Linear;
  private readonly batchFirst: boolean;

  constructor(
    private readonly width: number,
    private readonly heads: number,
    options: MultiheadAttentionOptions = {},
  ) {
    super();
    const weights = weightsFor("MultiheadAttention", [width, heads], options, ["bias", "batchFirst"]);
    if (width % heads > 0) throw invalidArgument("MultiheadAttention: heads", `a divisor of ${width}`, heads);
    const { bias = true, batchFirst = false } = options;
    this.in_proj_weight = weights.take("in_proj_weight", [3 * width, width], { uniformWithin: Math.sqrt(1.5 / width) });
    this.in_proj_bias = bias ? weights.take("in_proj_bias", [3 * width], { constant: 0 }) : undefined;
    this.out_proj = new Linear(width, width, { bias, weights: weights.part("out_proj") });
    this.batchFirst = batchFirst;
  }

  /** The result has the query's shape. The batch axis may be left out, and the key and value default to the query. */
  forward(query: Tensor, key = query, value = key, masks: AttentionMasks = {}): Tensor {
    const { width, heads } = this;
    const inputs = [query, key, value];
    checkTensors("MultiheadAttention", inputs);
    checkOptions("MultiheadAttention", masks, ["attnMask", "keyPaddingMask", "isCausal"]);
    if (![2, 3].includes(query.ndim) || inputs.some((x) => x.ndim !== query.ndim || x.size(-1) !== width)) {
      const expected = `[${this.batchFirst ? "batch, length" : "length, batch"}, ${width}]`;
      const found = inputs.map(({ shape }) => formatShape(shape)).join(", ");
      throw shapeError("MultiheadAttention", `expected ${expected} three times, but got ${found}`);
    }
    const swapsAxes = query.ndim === 3 && !this.batchFirst;
    const arranged = (x: Tensor): Tensor => (swapsAxes ? x.transpose(0, 1) : x);
    const [q, k, v] = inputs.map((x, index) => {
      const [weight, bias] = [this.in_proj_weight, this.in_proj_bias].map((all) =>
        all?.narrow(0, index * width, width),
      );
      return splitHeads(arranged(linear(x, weight as Tensor, { bias })), heads);
    });
    const attended = attention(q, k, v, { mask: this.maskOf(masks), causal: masks.isCausal });
    return this.out_proj.call(arranged(joinHeads(attended)));
  }

  /** Their sum, which broadcasts to `[batch, heads, queries, keys]`. */
  private maskOf({ attnMask, keyPaddingMask }: AttentionMasks): Tensor | undefined {
    const [byPair, byKey] = [attnMask, keyPaddingMask].map((mask) => {
      if (mask) checkTensors("MultiheadAttention", [mask]);
      return mask?.dtype === "bool" ? mask.select(-Infinity, 0) : mask;
    });
    const isBatched = byPair?.ndim === 3 && byPair.size(0) > this.heads;
    const pairs = isBatched ? byPair.reshape([-1, this.heads, ...byPair.shape.slice(1)]) : byPair;
    const keys = byKey?.unsqueeze(-2).unsqueeze(-2);
    return pairs && keys ? pairs.add(keys) : (pairs ?? keys);
  }
}
