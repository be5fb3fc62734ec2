import { roundUp } from "../../core/shape.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import type { Weights } from "../../nn/weights.js";
import { stack } from "../../tensor/combine.js";
import { arange, tensor } from "../../tensor/create.js";
import { keep } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";

const MAX_WAVELENGTH = 10_000;
/** The cache grows by at least this many frames, so that clips of rising lengths seldom make it grow. */
const GROWTH_FRAMES = 64;

/** Sinusoids of the distance from query to key, projected. A row depends only on its distance, so they are cached. */
export class RelativePositions extends Module {
  readonly projection: Linear;
  /** For the longest clip so far. */
  private cached: Tensor | undefined;

  constructor(width: number, weights: Weights) {
    super();
    this.projection = new Linear(width, width, { bias: false, weights });
  }

  /** `[2 * frames - 1, width]`, for the distances from `frames - 1` down to `1 - frames`. */
  forward(frames: number): Tensor {
    const rows = 2 * frames - 1;
    if (!this.cached || this.cached.size(0) < rows) {
      const longer = keep(this.projection.call(this.sinusoids(roundUp(frames, GROWTH_FRAMES))));
      this.cached?.dispose();
      this.cached = longer;
    }
    return this.cached.narrow(0, (this.cached.size(0) - rows) / 2, rows);
  }

  private sinusoids(frames: number): Tensor {
    const {
      shape: [width],
      device,
    } = this.projection.weight;
    const frequencies = Float32Array.from({ length: width / 2 }, (_, pair) => MAX_WAVELENGTH ** ((-2 * pair) / width));
    const angles = arange(1 - frames, frames, { device })
      .neg()
      .unsqueeze(1)
      .mul(tensor(frequencies, { device }));
    return stack([angles.sin(), angles.cos()], -1).flatten(1);
  }
}
