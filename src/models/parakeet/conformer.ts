/** The block of "Conformer: Convolution-augmented Transformer for Speech Recognition". Each module adds to its input. */
import { joinHeads, splitHeads } from "../../nn/attention/heads.js";
import { relativeAttention } from "../../nn/attention/relative-attention.js";
import { Conv1d, conv1d } from "../../nn/conv/conv1d.js";
import { glu } from "../../nn/glu.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { BatchNorm } from "../../nn/norm/batch-norm.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import type { Weights } from "../../nn/weights.js";
import { fuse } from "../../tensor/combine.js";
import { keep, scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { EncoderConfig } from "./config.js";

const addHalf = fuse((x, step) => x.add(step.mul(0.5)));

class FeedForward extends Module {
  readonly norm: LayerNorm;
  readonly linear1: Linear;
  readonly linear2: Linear;

  constructor(config: EncoderConfig, block: Weights, name: string) {
    super();
    const { hidden_size: width, intermediate_size: inner, attention_bias: bias } = config;
    this.norm = new LayerNorm(width, { weights: block.part(`norm_${name}`) });
    this.linear1 = new Linear(width, inner, { bias, weights: block.part(name).part("linear1") });
    this.linear2 = new Linear(inner, width, { bias, weights: block.part(name).part("linear2") });
  }

  forward(x: Tensor): Tensor {
    return addHalf(x, this.linear2.call(this.linear1.call(this.norm.call(x), { activation: "silu" })));
  }
}

class SelfAttention extends Module {
  readonly norm: LayerNorm;
  readonly projections: Linear[];
  readonly biases: { contentBias: Tensor; positionBias: Tensor };
  readonly output: Linear;
  private readonly heads: number;

  constructor({ hidden_size: width, num_attention_heads: heads, attention_bias: bias }: EncoderConfig, block: Weights) {
    super();
    const weights = block.part("self_attn");
    const projection = (name: string): Linear => new Linear(width, width, { bias, weights: weights.part(name) });
    const perHead = (name: string): Tensor => weights.take(name, [heads, width / heads], { deviation: 0.02 });
    this.norm = new LayerNorm(width, { weights: block.part("norm_self_att") });
    this.projections = ["q_proj", "k_proj", "v_proj"].map(projection);
    this.biases = { contentBias: perHead("bias_u"), positionBias: perHead("bias_v") };
    this.output = projection("o_proj");
    this.heads = heads;
  }

  forward(x: Tensor, distances: Tensor): Tensor {
    const normed = this.norm.call(x);
    const [query, key, value, positions] = [
      ...this.projections.map((projection) => projection.call(normed)),
      distances,
    ].map((each) => splitHeads(each, this.heads));
    return this.output.call(joinHeads(relativeAttention(query, key, value, positions, this.biases)), { residual: x });
  }
}

class Convolution extends Module {
  readonly norm: LayerNorm;
  readonly pointwise1: Conv1d;
  readonly depthwise: Conv1d;
  readonly batchNorm: BatchNorm;
  readonly pointwise2: Conv1d;
  private folded: { weight: Tensor; bias: Tensor } | undefined;

  constructor({ hidden_size: width, conv_kernel_size: taps, convolution_bias: bias }: EncoderConfig, block: Weights) {
    super();
    const weights = block.part("conv");
    this.norm = new LayerNorm(width, { weights: block.part("norm_conv") });
    this.pointwise1 = new Conv1d(width, 2 * width, 1, { bias, weights: weights.part("pointwise_conv1") });
    this.depthwise = new Conv1d(width, width, taps, { bias, groups: width, weights: weights.part("depthwise_conv") });
    this.batchNorm = new BatchNorm(width, { weights: weights.part("norm") });
    this.pointwise2 = new Conv1d(width, width, 1, { bias, weights: weights.part("pointwise_conv2") });
  }

  /** The channels stay last in memory throughout, so no transpose here is a copy. */
  forward(x: Tensor): Tensor {
    const gated = glu(this.pointwise1.call(this.norm.call(x).transpose(1, 2)).transpose(1, 2));
    const { weight, bias } = this.folded ?? this.foldedFilters();
    const mixed = conv1d(gated.transpose(1, 2), weight, {
      bias,
      groups: x.size(2),
      padding: "same",
      activation: "silu",
    });
    return this.pointwise2.call(mixed, { residual: x.transpose(1, 2) }).transpose(1, 2);
  }

  freeze(): void {
    this.folded = keep(scope(() => this.foldedFilters()));
  }

  /** The depthwise filters with the batch norm, and with their channels last too. */
  private foldedFilters(): { weight: Tensor; bias: Tensor } {
    const { weight, bias } = this.batchNorm.foldInto(this.depthwise.weight, this.depthwise.bias);
    return { weight: weight.transpose(0, 2).contiguous().transpose(0, 2), bias };
  }
}

export class ConformerBlock extends Module {
  readonly feedForward1: FeedForward;
  readonly attention: SelfAttention;
  readonly convolution: Convolution;
  readonly feedForward2: FeedForward;
  readonly norm: LayerNorm;

  constructor(config: EncoderConfig, weights: Weights) {
    super();
    this.feedForward1 = new FeedForward(config, weights, "feed_forward1");
    this.attention = new SelfAttention(config, weights);
    this.convolution = new Convolution(config, weights);
    this.feedForward2 = new FeedForward(config, weights, "feed_forward2");
    this.norm = new LayerNorm(config.hidden_size, { weights: weights.part("norm_out") });
  }

  /** `[batch, frames, width]` to the same, with this block's `RelativePositions`. */
  forward(x: Tensor, positions: Tensor): Tensor {
    const attended = this.attention.call(this.feedForward1.call(x), positions);
    return this.norm.call(this.feedForward2.call(this.convolution.call(attended)));
  }
}
