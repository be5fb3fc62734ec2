import { checkOptions } from "../../core/checks.js";
import { fuse } from "../../tensor/combine.js";
import type { Tensor } from "../../tensor/tensor.js";
import { checkRate, Optimiser, type OptimiserOptions, type Update } from "./optimiser.js";

/** The options of `SGD`. */
export interface SGDOptions extends OptimiserOptions {
  /** The share of the last step's direction that carries over. The default is 0. */
  momentum?: number;
}

const addScaled = fuse((a, b, scale) => a.add(b.mul(scale)));

/**
 * Stochastic gradient descent, as in PyTorch.
 *
 * @example
 * new SGD(new Linear(4, 2).parameters(), { learningRate: 0.1, momentum: 0.9 }).step();
 */
export class SGD extends Optimiser {
  private readonly momentum: number;
  private readonly weightDecay: number;

  constructor(parameters: Iterable<Tensor>, options: SGDOptions = {}) {
    checkOptions("SGD", options, ["learningRate", "momentum", "weightDecay"]);
    const momentum = checkRate("momentum", options.momentum ?? 0);
    const weightDecay = checkRate("weightDecay", options.weightDecay ?? 0);
    super(parameters, options, momentum > 0 ? ["velocity"] : []);
    this.momentum = momentum;
    this.weightDecay = weightDecay;
  }

  protected update({ parameter, grad, averages: [velocity], learningRate }: Update): void {
    const decayedGrad = this.weightDecay > 0 ? addScaled(grad, parameter, this.weightDecay) : grad;
    velocity?.map_((old, g) => old.mul(this.momentum).add(g), decayedGrad);
    parameter.map_((value, direction) => value.sub(direction.mul(learningRate)), velocity ?? decayedGrad);
  }
}
