import { ceilDiv } from "../../core/shape.js";
import { Conv1d, conv1d } from "../../nn/conv/conv1d.js";
import { Module } from "../../nn/module.js";
import { LayerNorm } from "../../nn/norm/layer-norm.js";
import { inSequence, type Stage } from "../../nn/sequential.js";
import type { Weights } from "../../nn/weights.js";
import { concat } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config } from "./config.js";
import { windowStatistics } from "./waveform.js";

/** Keeps the widest activation near 16 MB, where a whole 30 s window would take 197 MB. */
const FRAMES_PER_TILE = 128;
const GROUP_NORM_EPS = 1e-5;

/** Convolution, a layer norm in the models that have one, and GELU. */
class ConvLayer extends Module {
  readonly conv: Conv1d;
  readonly layerNorm: LayerNorm | undefined;

  constructor(config: Config, index: number, weights: Weights) {
    super();
    const [channels, outputs] = [config.conv_dim[index - 1] ?? 1, config.conv_dim[index]];
    const options = { stride: config.conv_stride[index], bias: config.conv_bias, weights: weights.part("conv") };
    this.conv = new Conv1d(channels, outputs, config.conv_kernel[index], options);
    if (config.feat_extract_norm === "layer")
      this.layerNorm = new LayerNorm(outputs, { weights: weights.part("layer_norm") });
  }

  /** `[1, channels, length]` to `[1, outputs, frames]`. */
  forward(x: Tensor): Tensor {
    if (!this.layerNorm) return this.conv.call(x, { activation: "gelu" });
    return this.layerNorm.call(this.conv.call(x).transpose(1, 2)).gelu().transpose(1, 2);
  }
}

/** The group norm after the first convolution, with a group for each channel: instance norm over the whole clip. */
class FoldedGroupNorm extends Module {
  readonly weight: Tensor;
  readonly bias: Tensor;

  constructor(channels: number, weights: Weights) {
    super();
    this.weight = weights.take("weight", [channels], { constant: 1 });
    this.bias = weights.take("bias", [channels], { constant: 0 });
  }

  /**
   * Folds the norm into the convolution's filters and bias. A filter is linear, so its output's mean and variance
   * follow from the mean and covariance of its input windows, and the output need never be held whole.
   */
  forward(clip: Float32Array, filters: Tensor, stride: number): { filters: Tensor; bias: Tensor } {
    const { mean, cholesky } = windowStatistics(clip, filters.size(2), stride);
    const { device } = filters;
    const rows = filters.squeeze(1); // [channels, taps]
    const projected = rows.matmul(tensor(cholesky, { device }));
    const scale = this.weight.div(projected.mul(projected).sum(1).add(GROUP_NORM_EPS).sqrt());
    const scaled = rows.mul(scale.unsqueeze(1));
    return { filters: scaled.unsqueeze(1), bias: this.bias.sub(scaled.mul(tensor(mean, { device })).sum(1)) };
  }
}

/** The convolutions that turn a waveform into frames. */
export class FeatureEncoder extends Module {
  /** Samples from one frame to the next. */
  readonly hop: number = 1;
  /** The receptive field, in samples. */
  readonly receptiveField: number = 1;
  readonly layers: ConvLayer[];
  readonly groupNorm: FoldedGroupNorm | undefined;
  private readonly firstStride: number;

  constructor(config: Config, weights: Weights) {
    super();
    const layers = weights.part("conv_layers");
    this.layers = config.conv_dim.map((_, index) => new ConvLayer(config, index, layers.part(index)));
    if (config.feat_extract_norm === "group") {
      this.groupNorm = new FoldedGroupNorm(config.conv_dim[0], layers.part(0).part("layer_norm"));
    }
    this.firstStride = config.conv_stride[0];
    for (const [index, taps] of config.conv_kernel.entries()) {
      this.receptiveField += (taps - 1) * this.hop;
      this.hop *= config.conv_stride[index];
    }
  }

  /** `[samples]` to `[1, frames, channels]`, a tile of frames at a time. */
  forward(clip: Float32Array): Tensor {
    const { hop, receptiveField } = this;
    const samples = tensor(clip, { device: this.layers[0].conv.weight.device });
    const stages = this.stagesFor(clip);
    const frames = Math.floor((samples.size(0) - receptiveField) / hop) + 1;
    const tiles = Array.from({ length: ceilDiv(frames, FRAMES_PER_TILE) }, (_, tile) => {
      const first = tile * FRAMES_PER_TILE;
      const count = Math.min(FRAMES_PER_TILE, frames - first);
      const input = samples.narrow(0, first * hop, (count - 1) * hop + receptiveField).reshape([1, 1, -1]);
      return inSequence(stages, input).transpose(1, 2);
    });
    return concat(tiles, 1);
  }

  private stagesFor(clip: Float32Array): Stage[] {
    if (!this.groupNorm) return this.layers;
    // The convolution's own bias drops out, since the norm subtracts the mean.
    const stride = this.firstStride;
    const { filters, bias } = this.groupNorm.call(clip, this.layers[0].conv.weight, stride);
    return [(x) => conv1d(x, filters, { stride, bias, activation: "gelu" }), ...this.layers.slice(1)];
  }
}
