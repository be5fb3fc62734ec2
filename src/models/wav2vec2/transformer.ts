import { runToEnd, type Steps } from "../../core/steps.js";
import { attention } from "../../nn/attention/attention.js";
import { conv1d } from "../../nn/conv/conv1d.js";
import { Dropout } from "../../nn/dropout.js";
import { Linear, linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import { prepackFilters } from "../../nn/packing.js";
import { stageByStage } from "../../nn/sequential.js";
import { asPackable, type Weights } from "../../nn/weights.js";
import { concat, pad } from "../../tensor/combine.js";
import { keep, scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config, NetworkConfig } from "./config.js";

// Every module here takes [1, frames, width] to the same shape. Several clips may be packed end to end, with `lengths`
// to tell them apart (sequence packing). So nothing is padded, and a layer's weights are read once for them all.

export type Lengths = readonly number[] | undefined;

/** Applies `compute` to each clip's part of the inputs, and joins the results. */
function clipByClip(inputs: readonly Tensor[], lengths: Lengths, compute: (...parts: Tensor[]) => Tensor): Tensor {
  if (!lengths || lengths.length === 1) return compute(...inputs);
  const parts = inputs.map((input) => input.split(lengths, 1));
  return concat(
    lengths.map((_, clip) => compute(...parts.map((each) => each[clip]))),
    1,
  );
}

/** A linear layer, dropout and a residual. At inference the residual is added in the GEMM's epilogue. */
class OutputProjection extends Module {
  readonly dense: Linear;
  readonly dropout: Dropout;

  constructor(inputs: number, { hidden_size, hidden_dropout, generator }: NetworkConfig, weights: Weights) {
    super();
    this.dense = new Linear(inputs, hidden_size, { weights });
    this.dropout = new Dropout(hidden_dropout, { generator });
  }

  forward(x: Tensor, residual: Tensor): Tensor {
    return this.training ? this.dropout.call(this.dense.call(x)).add(residual) : this.dense.call(x, { residual });
  }
}

/** The convolutional positional embedding. It has weight normalisation: a direction, and a magnitude for each tap. */
class PositionalConvolution extends Module {
  /** Absent once it is folded into the direction. */
  magnitude: Tensor | undefined;
  direction: Tensor;
  readonly bias: Tensor;
  private readonly groups: number;

  constructor({ hidden_size: width, num_conv_pos_embeddings: taps, ...config }: Config, weights: Weights) {
    super();
    const [magnitudeName, directionName] = weights.has("weight_g")
      ? ["weight_g", "weight_v"]
      : ["parametrizations.weight.original0", "parametrizations.weight.original1"];
    this.groups = config.num_conv_pos_embedding_groups;
    this.magnitude = weights.take(magnitudeName, [1, 1, taps], { constant: 1 });
    this.direction = weights.take(directionName, [width, width / this.groups, taps], { uniformWithin: 1 });
    this.bias = weights.take("bias", [width], { constant: 0 });
  }

  /** For inference: folds the weight norm and packs the result, once. */
  freeze(): void {
    const weight = keep(scope(() => prepackFilters(this.weight(), this.groups)));
    for (const part of [this.magnitude, this.direction]) part?.dispose();
    [this.magnitude, this.direction] = [undefined, weight];
  }

  forward(x: Tensor, lengths?: Lengths): Tensor {
    const [{ bias, groups }, weight] = [this, this.weight()];
    const taps = weight.size(2);
    return clipByClip([x], lengths, (clip) => {
      const residual = clip.transpose(1, 2);
      // An even kernel gets one zero fewer at the end, which drops the extra frame that it would make.
      const padded = pad(residual, [Math.floor(taps / 2), Math.floor((taps - 1) / 2)]);
      return conv1d(padded, weight, { groups, bias, activation: "gelu", residual }).transpose(1, 2);
    });
  }

  private weight(): Tensor {
    const { magnitude, direction } = this;
    return magnitude
      ? direction.mul(magnitude.div(scope(() => direction.mul(direction).sum([0, 1]).sqrt())))
      : direction;
  }
}

class SelfAttention extends Module {
  readonly query: Linear;
  readonly key: Linear;
  readonly value: Linear;
  readonly output: OutputProjection;
  private readonly heads: number;

  constructor(config: NetworkConfig, weights: Weights, isLast: boolean) {
    super();
    const width = config.hidden_size;
    const projection = (name: string): Linear => new Linear(width, width, { weights: weights.part(name) });
    this.query = projection("q_proj");
    // The last layer's queries can be huge, and they amplify any quantisation error in its keys.
    this.key = new Linear(width, width, {
      weights: asPackable(weights.part("k_proj"), { groups: 1, isDelicate: isLast }),
    });
    this.value = projection("v_proj");
    this.output = new OutputProjection(width, config, weights.part("out_proj"));
    this.heads = config.num_attention_heads;
  }

  forward(x: Tensor, { residual, lengths }: { residual: Tensor; lengths: Lengths }): Tensor {
    // The keys' bias adds one number to all of a query's scores, which the softmax ignores. In wav2vec2-base-960h that
    // number reaches 18,000 and costs the scores their low bits, so leaving it out is ten times as accurate.
    const projected = [this.query.call(x), linear(x, this.key.weight), this.value.call(x)];
    const attended = clipByClip(projected, lengths, (...clip) => {
      const [query, key, value] = clip.map((each) => each.reshape([1, each.size(1), this.heads, -1]).transpose(1, 2));
      return attention(query, key, value).transpose(1, 2).flatten(2);
    });
    return this.output.call(attended, residual);
  }
}

class FeedForward extends Module {
  readonly intermediate: Linear;
  readonly dropout: Dropout;
  readonly output: OutputProjection;

  constructor(config: NetworkConfig, weights: Weights) {
    super();
    const { hidden_size: width, intermediate_size: inner, generator } = config;
    this.intermediate = new Linear(width, inner, { weights: weights.part("intermediate_dense") });
    this.dropout = new Dropout(config.activation_dropout, { generator });
    this.output = new OutputProjection(inner, config, weights.part("output_dense"));
  }

  forward(x: Tensor, { residual }: { residual: Tensor }): Tensor {
    return this.output.call(this.dropout.call(this.intermediate.call(x, { activation: "gelu" })), residual);
  }
}

class TransformerLayer extends Module {
  readonly attention: SelfAttention;
  readonly layerNorm: LayerNorm;
  readonly feedForward: FeedForward;
  readonly finalLayerNorm: LayerNorm;
  private readonly isPreNorm: boolean;

  constructor(config: NetworkConfig, weights: Weights, isLast: boolean) {
    super();
    this.attention = new SelfAttention(config, weights.part("attention"), isLast);
    this.layerNorm = layerNormOf(config, weights.part("layer_norm"));
    this.feedForward = new FeedForward(config, weights.part("feed_forward"));
    this.finalLayerNorm = layerNormOf(config, weights.part("final_layer_norm"));
    this.isPreNorm = config.do_stable_layer_norm;
  }

  forward(x: Tensor, lengths?: Lengths): Tensor {
    if (this.isPreNorm) {
      const attended = this.attention.call(this.layerNorm.call(x), { residual: x, lengths });
      return this.feedForward.call(this.finalLayerNorm.call(attended), { residual: attended });
    }
    const attended = this.layerNorm.call(this.attention.call(x, { residual: x, lengths }));
    return this.finalLayerNorm.call(this.feedForward.call(attended, { residual: attended }));
  }
}

export class Transformer extends Module {
  readonly positions: PositionalConvolution;
  readonly layerNorm: LayerNorm;
  readonly dropout: Dropout;
  readonly layers: TransformerLayer[];
  private readonly hasFinalNorm: boolean;

  constructor(config: NetworkConfig, weights: Weights) {
    super();
    this.positions = new PositionalConvolution(config, weights.part("pos_conv_embed.conv"));
    this.layerNorm = layerNormOf(config, weights.part("layer_norm"));
    this.dropout = new Dropout(config.hidden_dropout, { generator: config.generator });
    this.layers = Array.from(
      { length: config.num_hidden_layers },
      (_, index) =>
        new TransformerLayer(config, weights.part("layers").part(index), index === config.num_hidden_layers - 1),
    );
    this.hasFinalNorm = config.do_stable_layer_norm;
  }

  forward(x: Tensor, lengths?: Lengths): Tensor {
    return runToEnd(this.steps(x, lengths));
  }

  /** The same, a layer at a time, up to `depth`. The caller opens the scope. */
  steps(x: Tensor, lengths?: Lengths, depth = this.layers.length): Steps<Tensor> {
    const body = [
      this.dropout,
      ...this.layers.slice(0, depth).map((layer) => (each: Tensor) => layer.call(each, lengths)),
    ];
    const stages = this.hasFinalNorm
      ? [...body, ...(depth === this.layers.length ? [this.layerNorm] : [])]
      : [this.layerNorm, ...body];
    return stageByStage(stages, this.positions.call(x, lengths));
  }

  /** The modules from a layer on. */
  partsFrom(layer: number): Module[] {
    return [...this.layers.slice(layer), ...(this.hasFinalNorm ? [this.layerNorm] : [])];
  }
}

function layerNormOf(config: Config, weights: Weights): LayerNorm {
  return new LayerNorm(config.hidden_size, { eps: config.layer_norm_eps, weights });
}
