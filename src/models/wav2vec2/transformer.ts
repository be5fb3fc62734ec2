import { attention } from "../../nn/attention/attention.js";
import { conv1d } from "../../nn/conv/conv1d.js";
import { Linear, linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import { inSequence } from "../../nn/sequential.js";
import type { Weights } from "../../nn/weights.js";
import { pad } from "../../tensor/combine.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config } from "./config.js";

// Every module here takes [batch, frames, width] to the same shape.

/** Adds a wide grouped convolution of the frames to them. Its weight is a direction, and a length for each tap. */
class PositionalConvolution extends Module {
  readonly length: Tensor;
  readonly direction: Tensor;
  readonly bias: Tensor;
  private readonly groups: number;

  constructor({ hidden_size: width, num_conv_pos_embeddings: taps, ...config }: Config, weights: Weights) {
    super();
    const [lengthName, directionName] = weights.has("weight_g")
      ? ["weight_g", "weight_v"]
      : ["parametrizations.weight.original0", "parametrizations.weight.original1"];
    this.groups = config.num_conv_pos_embedding_groups;
    this.length = weights.take(lengthName, [1, 1, taps], { constant: 1 });
    this.direction = weights.take(directionName, [width, width / this.groups, taps], { uniformWithin: 1 });
    this.bias = weights.take("bias", [width], { constant: 0 });
  }

  forward(x: Tensor): Tensor {
    const { length, direction, bias, groups } = this;
    const weight = direction.mul(length.div(direction.mul(direction).sum([0, 1]).sqrt()));
    const taps = weight.size(2);
    const residual = x.transpose(1, 2);
    // An even kernel gets one zero fewer at the end, which drops the extra frame that it would make.
    const padded = pad(residual, [Math.floor(taps / 2), Math.floor((taps - 1) / 2)]);
    return conv1d(padded, weight, { groups, bias, activation: "gelu", residual }).transpose(1, 2);
  }
}

class SelfAttention extends Module {
  readonly query: Linear;
  readonly key: Linear;
  readonly value: Linear;
  readonly output: Linear;
  private readonly heads: number;

  constructor({ hidden_size: width, num_attention_heads }: Config, weights: Weights) {
    super();
    const projection = (name: string): Linear => new Linear(width, width, { weights: weights.part(name) });
    this.query = projection("q_proj");
    this.key = projection("k_proj");
    this.value = projection("v_proj");
    this.output = projection("out_proj");
    this.heads = num_attention_heads;
  }

  forward(x: Tensor, { residual }: { residual: Tensor }): Tensor {
    // The keys' bias adds one number to all of a query's scores, which the softmax ignores. In wav2vec2-base-960h that
    // number reaches 18,000 and drowns the scores' last digits, so leaving it out is ten times as accurate.
    const projected = [this.query.call(x), linear(x, this.key.weight), this.value.call(x)];
    const [query, key, value] = projected.map((each) =>
      each.reshape([x.size(0), x.size(1), this.heads, -1]).transpose(1, 2),
    );
    return this.output.call(attention(query, key, value).transpose(1, 2).reshape(x.shape), { residual });
  }
}

class FeedForward extends Module {
  readonly intermediate: Linear;
  readonly output: Linear;

  constructor({ hidden_size: width, intermediate_size: inner }: Config, weights: Weights) {
    super();
    this.intermediate = new Linear(width, inner, { weights: weights.part("intermediate_dense") });
    this.output = new Linear(inner, width, { weights: weights.part("output_dense") });
  }

  forward(x: Tensor, { residual }: { residual: Tensor }): Tensor {
    return this.output.call(this.intermediate.call(x, { activation: "gelu" }), { residual });
  }
}

class TransformerLayer extends Module {
  readonly attention: SelfAttention;
  readonly layerNorm: LayerNorm;
  readonly feedForward: FeedForward;
  readonly finalLayerNorm: LayerNorm;
  private readonly normsFirst: boolean;

  constructor(config: Config, weights: Weights) {
    super();
    this.attention = new SelfAttention(config, weights.part("attention"));
    this.layerNorm = layerNormOf(config, weights.part("layer_norm"));
    this.feedForward = new FeedForward(config, weights.part("feed_forward"));
    this.finalLayerNorm = layerNormOf(config, weights.part("final_layer_norm"));
    this.normsFirst = config.do_stable_layer_norm;
  }

  forward(x: Tensor): Tensor {
    if (this.normsFirst) {
      const attended = this.attention.call(this.layerNorm.call(x), { residual: x });
      return this.feedForward.call(this.finalLayerNorm.call(attended), { residual: attended });
    }
    const attended = this.layerNorm.call(this.attention.call(x, { residual: x }));
    return this.finalLayerNorm.call(this.feedForward.call(attended, { residual: attended }));
  }
}

export class Transformer extends Module {
  readonly positions: PositionalConvolution;
  readonly layerNorm: LayerNorm;
  readonly layers: TransformerLayer[];
  private readonly normsLast: boolean;

  constructor(config: Config, weights: Weights) {
    super();
    this.positions = new PositionalConvolution(config, weights.part("pos_conv_embed.conv"));
    this.layerNorm = layerNormOf(config, weights.part("layer_norm"));
    this.layers = Array.from(
      { length: config.num_hidden_layers },
      (_, index) => new TransformerLayer(config, weights.part("layers").part(index)),
    );
    this.normsLast = config.do_stable_layer_norm;
  }

  forward(x: Tensor): Tensor {
    const positioned = this.positions.call(x);
    if (this.normsLast) return this.layerNorm.call(inSequence(this.layers, positioned));
    return inSequence([this.layerNorm, ...this.layers], positioned);
  }
}

function layerNormOf(config: Config, weights: Weights): LayerNorm {
  return new LayerNorm(config.hidden_size, { eps: config.layer_norm_eps, weights });
}
