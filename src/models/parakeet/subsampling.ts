import { ceilDiv } from "../../core/shape.js";
import { Conv2d } from "../../nn/conv/conv2d.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { inSequence } from "../../nn/sequential.js";
import type { Weights } from "../../nn/weights.js";
import { concat } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { EncoderConfig } from "./config.js";

/** The first convolution's output is 98 MB for 30 s, so time is cut into tiles of so many frames of the result. */
const TILE_FRAMES = 48;

/** What makes a Conformer fast: convolutions that each halve time and frequency, all but the first depthwise separable. */
export class Subsampling extends Module {
  readonly first: Conv2d;
  readonly separable: { depthwise: Conv2d; pointwise: Conv2d }[];
  readonly linear: Linear;
  private readonly factor: number;
  /** The frames on each side of a tile that its padding reaches. */
  private readonly halo: number;

  constructor(config: EncoderConfig, weights: Weights) {
    super();
    const {
      subsampling_factor: factor,
      subsampling_conv_channels: channels,
      subsampling_conv_kernel_size: taps,
    } = config;
    const halving = { stride: 2, padding: (taps - 1) / 2 };
    const layer = (index: number): Weights => weights.part("layers").part(index);
    this.first = new Conv2d(1, channels, taps, { ...halving, weights: layer(0) });
    // The checkpoint counts each activation as a layer.
    this.separable = Array.from({ length: Math.log2(factor) - 1 }, (_, stage) => ({
      depthwise: new Conv2d(channels, channels, taps, { ...halving, groups: channels, weights: layer(2 + 3 * stage) }),
      pointwise: new Conv2d(channels, channels, 1, { weights: layer(3 + 3 * stage) }),
    }));
    const inputs = channels * Math.ceil(config.num_mel_bins / factor);
    this.linear = new Linear(inputs, config.hidden_size, { weights: weights.part("linear") });
    [this.factor, this.halo] = [factor, halving.padding];
  }

  /** `[batch, frames, bins]` to `[batch, frames / factor, width]`, rounded up. */
  forward(features: Tensor): Tensor {
    const { factor, halo } = this;
    const tiles = Array.from({ length: ceilDiv(features.size(1), factor * TILE_FRAMES) }, (_, tile) =>
      scope(() => {
        const [first, end] = [tile * TILE_FRAMES, (tile + 1) * TILE_FRAMES];
        const start = Math.max(first - halo, 0);
        const convolved = this.convolve(features.slice(null, [start * factor, (end + halo) * factor]));
        return convolved.slice(null, [first - start, end - start]);
      }),
    );
    return this.linear.call(concat(tiles, 1).flatten(2));
  }

  /** To `[batch, frames / factor, channels, bins / factor]`. */
  private convolve(features: Tensor): Tensor {
    const relu = { activation: "relu" } as const;
    const stages = [
      (x: Tensor) => this.first.call(x, relu),
      ...this.separable.flatMap(({ depthwise, pointwise }) => [depthwise, (x: Tensor) => pointwise.call(x, relu)]),
    ];
    return inSequence(stages, features.unsqueeze(1)).transpose(1, 2);
  }
}
