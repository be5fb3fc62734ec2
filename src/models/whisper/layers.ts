import type { Precision } from "../../core/dtype.js";
import { attention } from "../../nn/attention/attention.js";
import { joinHeads, splitHeads } from "../../nn/attention/heads.js";
import type { KeyValueCache } from "../../nn/attention/key-value-cache.js";
import { type PrepackedKeyValues, prepackedAttention } from "../../nn/attention/prepacked-attention.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import { prepackMatrices } from "../../nn/packing.js";
import type { Weights } from "../../nn/weights.js";
import { eagerly } from "../../tensor/graphed.js";
import type { Tensor } from "../../tensor/tensor.js";

export interface LayerSizes {
  readonly width: number;
  readonly heads: number;
  readonly inner: number;
}

/** The projections of a pre-norm attention block. */
abstract class Attention extends Module {
  readonly norm: LayerNorm;
  readonly query: Linear;
  readonly key: Linear;
  readonly value: Linear;
  readonly output: Linear;
  private readonly heads: number;

  constructor({ width, heads }: LayerSizes, weights: Weights, name: string) {
    super();
    const projection = (part: string, bias = true): Linear =>
      new Linear(width, width, { bias, weights: weights.part(name).part(part) });
    this.norm = new LayerNorm(width, { weights: weights.part(`${name}_layer_norm`) });
    this.query = projection("q_proj");
    this.key = projection("k_proj", false);
    this.value = projection("v_proj");
    this.output = projection("out_proj");
    this.heads = heads;
  }

  /** `[batch, length, width]` to `[batch, heads, length, width / heads]`. */
  protected project(projection: Linear, x: Tensor): Tensor {
    return splitHeads(projection.call(x), this.heads);
  }

  protected projectOutput(residual: Tensor, attended: Tensor): Tensor {
    return this.output.call(joinHeads(attended).reshape(residual.shape), { residual });
  }
}

export class SelfAttention extends Attention {
  /** With a cache, `x` follows the cached positions, and attention is causal. */
  forward(x: Tensor, cache?: KeyValueCache): Tensor {
    const normed = this.norm.call(x);
    const [query, key, value] = [this.query, this.key, this.value].map((projection) =>
      this.project(projection, normed),
    );
    const attended = cache ? eagerly([query, key, value], attendingThrough(cache)) : attention(query, key, value);
    return this.projectOutput(x, attended);
  }
}

const attendingThrough =
  (cache: KeyValueCache) =>
  (query: Tensor, key: Tensor, value: Tensor): Tensor => {
    const seen = cache.append(key, value);
    return attention(query, seen.key, seen.value, { causal: true });
  };

export class CrossAttention extends Attention {
  /** From `[1, frames, width]`. Every step reads them, so they are packed like weights. The caller opens the scope. */
  keysAndValues(encoded: Tensor, precision: Precision): PrepackedKeyValues {
    const [key, value] = [this.key, this.value].map((projection) => this.project(projection, encoded).squeeze(0));
    const packed = (matrices: Tensor): Tensor =>
      prepackMatrices(matrices, precision === "float32" ? precision : "auto");
    return { key: packed(key.transpose(1, 2)), value: packed(value) };
  }

  /** The rows of one window are folded into the query axis, so that its keys and values are read once. */
  forward(
    x: Tensor,
    windows: readonly PrepackedKeyValues[],
    mask?: Tensor,
    onQueries?: (queries: Tensor) => void,
  ): Tensor {
    const projected = this.project(this.query, this.norm.call(x).reshape([windows.length, -1, x.size(2)]));
    const queries = projected.mul(projected.size(3) ** -0.5);
    onQueries?.(queries);
    return this.projectOutput(x, prepackedAttention(queries, windows, mask));
  }
}

export class FeedForward extends Module {
  readonly norm: LayerNorm;
  readonly fc1: Linear;
  readonly fc2: Linear;

  constructor({ width, inner }: LayerSizes, weights: Weights) {
    super();
    this.norm = new LayerNorm(width, { weights: weights.part("final_layer_norm") });
    this.fc1 = new Linear(width, inner, { weights: weights.part("fc1") });
    this.fc2 = new Linear(inner, width, { weights: weights.part("fc2") });
  }

  forward(x: Tensor): Tensor {
    return this.fc2.call(this.fc1.call(this.norm.call(x), { activation: "gelu" }), { residual: x });
  }
}
