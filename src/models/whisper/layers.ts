import { attention } from "../../nn/attention/attention.js";
import type { KeyValueCache } from "../../nn/attention/key-value-cache.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import { frozenMatrices } from "../../nn/packing.js";
import type { Weights } from "../../nn/weights.js";
import type { Tensor } from "../../tensor/tensor.js";

/** The encoder's output as one layer attends to it. */
export interface CrossKeyValues {
  /** `[heads, width, frames]`, with the scale of the scores. */
  readonly key: Tensor;
  /** `[heads, frames, width]`. */
  readonly value: Tensor;
}

export interface LayerSizes {
  readonly width: number;
  readonly heads: number;
  readonly inner: number;
}

/** The parts of an attention block, with the norm before it. */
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
  protected inHeads(projection: Linear, x: Tensor): Tensor {
    return projection
      .call(x)
      .reshape([x.size(0), x.size(1), this.heads, -1])
      .transpose(1, 2);
  }

  protected addTo(residual: Tensor, attended: Tensor): Tensor {
    return this.output.call(attended.transpose(1, 2).reshape(residual.shape), { residual });
  }
}

export class SelfAttention extends Attention {
  /** With a cache, `x` follows what the cache holds, and no position sees a later one. */
  forward(x: Tensor, cache?: KeyValueCache): Tensor {
    const normed = this.norm.call(x);
    const [query, key, value] = [this.query, this.key, this.value].map((projection) =>
      this.inHeads(projection, normed),
    );
    const seen = cache?.append(key, value) ?? { key, value };
    return this.addTo(x, attention(query, seen.key, seen.value, { causal: cache !== undefined }));
  }
}

export class CrossAttention extends Attention {
  /**
   * From `[1, frames, width]`. Every step reads it all, so it is packed as weights are. It is for the caller's scope.
   */
  keysAndValues(encoded: Tensor): CrossKeyValues {
    const [key, value] = [this.key, this.value].map((projection) => this.inHeads(projection, encoded).squeeze(0));
    return { key: frozenMatrices(key.mul(key.size(2) ** -0.5).transpose(1, 2)), value: frozenMatrices(value) };
  }

  /** All rows attend to one window, so they count as queries of one item, and its keys and values are read once. */
  forward(x: Tensor, { key, value }: CrossKeyValues, mask?: Tensor, watch?: (scores: Tensor) => void): Tensor {
    const scores = this.inHeads(this.query, this.norm.call(x).reshape([1, -1, x.size(2)])).matmul(key);
    watch?.(scores);
    return this.addTo(x, (mask ? scores.add(mask) : scores).softmax(-1).matmul(value));
  }
}

export class FeedForward extends Module {
  readonly norm: LayerNorm;
  readonly widen: Linear;
  readonly narrow: Linear;

  constructor({ width, inner }: LayerSizes, weights: Weights) {
    super();
    this.norm = new LayerNorm(width, { weights: weights.part("final_layer_norm") });
    this.widen = new Linear(width, inner, { weights: weights.part("fc1") });
    this.narrow = new Linear(inner, width, { weights: weights.part("fc2") });
  }

  forward(x: Tensor): Tensor {
    return this.narrow.call(this.widen.call(this.norm.call(x), { activation: "gelu" }), { residual: x });
  }
}
