import { checkOptions } from "../../core/checks.js";
import { profileClock, recordCost } from "../../core/profile.js";
import { byteLengthOf } from "../../core/storage.js";
import { checkWritable } from "../../tensor/overwrite.js";
import type { Tensor } from "../../tensor/tensor.js";
import { adamWOnCpu } from "./adam-w.cpu.js";
import { adamWOnGpu } from "./adam-w.gpu.js";
import { checkRate, Optimiser, type OptimiserOptions, type Update } from "./optimiser.js";

/** The options of `AdamW`. */
export interface AdamWOptions extends OptimiserOptions {
  /** The decay rates of the gradient's first and second moments. The default is `[0.9, 0.999]`. */
  betas?: readonly [number, number];
  /** Added to the denominator. The default is 1e-8. */
  eps?: number;
}

/**
 * Adam with decoupled weight decay (0.01 by default), as in PyTorch.
 *
 * @example
 * new AdamW(new Linear(4, 2).parameters(), { learningRate: 3e-4 }).step();
 */
export class AdamW extends Optimiser {
  private readonly betas: readonly number[];
  private readonly eps: number;
  private readonly weightDecay: number;

  constructor(parameters: Iterable<Tensor>, options: AdamWOptions = {}) {
    checkOptions("AdamW", options, ["learningRate", "betas", "eps", "weightDecay"]);
    const { betas = [0.9, 0.999], eps = 1e-8, weightDecay = 0.01 } = options;
    for (const beta of [betas[0], betas[1]]) checkRate("Each beta", beta, 1);
    checkRate("eps", eps);
    checkRate("weightDecay", weightDecay);
    super(parameters, options, ["mean", "meanSquare"]);
    this.betas = [...betas];
    this.eps = eps;
    this.weightDecay = weightDecay;
  }

  protected update({ parameter, grad, averages, count, learningRate }: Update): void {
    const {
      betas: [beta1, beta2],
      eps,
      weightDecay,
    } = this;
    checkWritable("AdamW", parameter, [grad, ...averages]);
    const start = profileClock();
    (parameter.device === "cpu" ? adamWOnCpu : adamWOnGpu)([parameter, grad, ...averages], {
      beta1,
      oneMinusBeta1: 1 - beta1,
      beta2,
      oneMinusBeta2: 1 - beta2,
      eps,
      decay: 1 - learningRate * weightDecay,
      // Bias correction, since the moments start at 0.
      sqrtCorrection: 1 / Math.sqrt(1 - beta2 ** count),
      rate: learningRate / (1 - beta1 ** count),
    });
    for (const changed of [parameter, ...averages]) changed.storage.version++;
    if (start !== undefined) recordCost(start, { operation: "AdamW", flops: 0, bytes: 7 * byteLengthOf(parameter) });
  }
}
