import { invalidArgument } from "../../core/errors.js";
import { formatShape, product, shapeError } from "../../core/shape.js";
import { fuse } from "../../tensor/combine.js";
import { checkTensors } from "../../tensor/handle.js";
import type { Tensor } from "../../tensor/tensor.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { layerNorm, type NormOptions } from "./layer-norm.js";

const scaleAndShift = fuse((x, weight, bias) => x.mul(weight).add(bias));

/**
 * Brings each item's groups of channels to mean 0 and variance 1, then scales and shifts each channel.
 *
 * @example
 * new GroupNorm(2, 2).call(tensor([[[1, 3], [50, 10]]])); // [[[-1, 1], [1, -1]]]
 */
export class GroupNorm extends Module {
  /** `[channels]`. */
  readonly weight: Tensor;
  /** `[channels]`. */
  readonly bias: Tensor;
  private readonly eps: number | undefined;

  constructor(
    private readonly groups: number,
    channels: number,
    options: LayerOptions & NormOptions = {},
  ) {
    super();
    const weights = weightsFor("GroupNorm", [groups, channels], options, ["eps"]);
    if (channels % groups > 0) throw invalidArgument("GroupNorm: groups", `a divisor of ${channels}`, groups);
    this.weight = weights.take("weight", [channels], { constant: 1 });
    this.bias = weights.take("bias", [channels], { constant: 0 });
    this.eps = options.eps;
  }

  /** `[batch, channels, ...]` to the same shape. */
  forward(x: Tensor): Tensor {
    checkTensors("GroupNorm", [x]);
    const [batch, channels, ...rest] = x.shape;
    if (channels !== this.weight.size(0)) {
      throw shapeError("GroupNorm", `expected [batch, ${this.weight.size(0)}, ...], but got ${formatShape(x.shape)}`);
    }
    const grouped = x.reshape([batch, this.groups, (channels / this.groups) * product(rest)]);
    const normalised = layerNorm(grouped, undefined, undefined, { eps: this.eps }).reshape(x.shape);
    const perChannel = [channels, ...rest.map(() => 1)];
    return scaleAndShift(normalised, this.weight.reshape(perChannel), this.bias.reshape(perChannel));
  }
}
