import { invalidArgument } from "../../core/errors.js";
import { allAxes, formatShape, shapeError } from "../../core/shape.js";
import { fuse } from "../../tensor/combine.js";
import { zeros } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { keep } from "../../tensor/scope.js";
import { noGrad } from "../../tensor/tape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { epsOf, type NormOptions } from "./layer-norm.js";

/** The options of `BatchNorm`. */
export interface BatchNormOptions extends LayerOptions, NormOptions {
  /** The share of each batch in the running statistics. The default is 0.1. */
  momentum?: number;
}

const normalise = fuse((x, mean, scale, bias) => x.sub(mean).mul(scale).add(bias));

/**
 * Brings each channel to mean 0 and variance 1, then scales and shifts it. While training it uses the statistics of the
 * batch, and after `eval()` their running averages. Its tensors have PyTorch's names.
 *
 * @example
 * new BatchNorm(2).call(tensor([[1, 50], [3, 10]])); // [[-1, 1], [1, -1]]
 */
export class BatchNorm extends Module {
  /** `[channels]`. */
  readonly weight: Tensor;
  /** `[channels]`. */
  readonly bias: Tensor;
  /** `[channels]`, with no gradient. */
  readonly running_mean: Tensor;
  /** `[channels]`, with no gradient. */
  readonly running_var: Tensor;
  /** How many batches a new layer has trained on. */
  readonly num_batches_tracked: Tensor | undefined;
  private readonly eps: number;
  private readonly momentum: number;

  constructor(channels: number, options: BatchNormOptions = {}) {
    super();
    const weights = weightsFor("BatchNorm", [channels], options, ["eps", "momentum"]);
    const { momentum = 0.1 } = options;
    if (!(momentum >= 0 && momentum <= 1)) throw invalidArgument("BatchNorm: momentum", "from 0 to 1", momentum);
    [this.eps, this.momentum] = [epsOf("BatchNorm", options), momentum];
    this.weight = weights.take("weight", [channels], { constant: 1 });
    this.bias = weights.take("bias", [channels], { constant: 0 });
    this.running_mean = weights.take("running_mean", [channels], { constant: 0 });
    this.running_var = weights.take("running_var", [channels], { constant: 1 });
    this.running_mean.requiresGrad = this.running_var.requiresGrad = false;
    this.num_batches_tracked = options.weights ? undefined : keep(zeros([], { dtype: "int32" }));
  }

  /** `[batch, channels, ...]` to the same shape. */
  forward(x: Tensor): Tensor {
    checkTensors("BatchNorm", [x]);
    const channels = this.weight.size(0);
    if (x.shape[1] !== channels)
      throw shapeError("BatchNorm", `expected [batch, ${channels}, ...], but got ${formatShape(x.shape)}`);
    const [mean, variance] = this.training ? this.track(x) : [this.running_mean, this.running_var];
    const perChannel = [channels, ...x.shape.slice(2).map(() => 1)];
    return normalise(x, ...[mean, this.scaleFor(variance), this.bias].map((each) => each.reshape(perChannel)));
  }

  /**
   * The parameters of a linear layer or a convolution that does its own work and then this layer's after `eval()`.
   *
   * @example
   * new BatchNorm(1, { eps: 3 }).foldInto(tensor([[6, 8]])).weight; // [[3, 4]]
   */
  foldInto(weight: Tensor, bias?: Tensor): { weight: Tensor; bias: Tensor } {
    using scale = this.scaleFor(this.running_var);
    using perOutput = scale.reshape(weight.shape.map((size, axis) => (axis === 0 ? size : 1)));
    return { weight: weight.mul(perOutput), bias: normalise(bias ?? 0, this.running_mean, scale, this.bias) };
  }

  private scaleFor(variance: Tensor): Tensor {
    return fuse((weight, spread) => weight.div(spread.add(this.eps).sqrt()))(this.weight, variance);
  }

  /** The batch's mean and variance, which also go into the running averages. */
  private track(x: Tensor): Tensor[] {
    const [axes, count] = [allAxes(x.ndim).toSpliced(1, 1), x.numel() / x.size(1)];
    if (count < 2) {
      const problem = `training needs two values of each channel, but got ${formatShape(x.shape)}. Call eval()`;
      throw shapeError("BatchNorm", problem);
    }
    const [mean, variance] = [x.mean(axes), x.variance(axes, { correction: 0 })];
    noGrad(() => {
      const { momentum } = this;
      this.running_mean.mul_(1 - momentum).add_(mean.mul(momentum));
      this.running_var.mul_(1 - momentum).add_(variance.mul((momentum * count) / (count - 1)));
      this.num_batches_tracked?.add_(1);
    });
    return [mean, variance];
  }
}
