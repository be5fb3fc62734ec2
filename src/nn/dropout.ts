import { checkOptions } from "../core/checks.js";
import { invalidArgument } from "../core/errors.js";
import { sharedFloatType } from "../ops/op.js";
import { fuse } from "../tensor/combine.js";
import { checkTensors } from "../tensor/handle.js";
import { type Generator, randomMask } from "../tensor/random.js";
import type { Tensor } from "../tensor/tensor.js";
import { Module } from "./module.js";

const keepAndScale = fuse((x, isKept, scale) => isKept.select(x.mul(scale), 0));

/**
 * While training, sets a random `share` of the values to 0, and scales up the rest to keep the mean. After `eval()` it
 * changes nothing.
 *
 * @example
 * new Dropout(0.5).call(ones([100])).max(); // 2
 * new Dropout(0.5).eval().call(ones([2])); // [1, 1]
 */
export class Dropout extends Module {
  private readonly generator: Generator | undefined;

  constructor(
    private readonly share = 0.5,
    options: { generator?: Generator } = {},
  ) {
    super();
    checkOptions("Dropout", options, ["generator"]);
    if (!(share >= 0 && share <= 1)) throw invalidArgument("Dropout: the share", "from 0 to 1", share);
    this.generator = options.generator;
  }

  /** Any float tensor to the same shape. */
  forward(x: Tensor): Tensor {
    checkTensors("Dropout", [x]);
    if (!this.training || this.share === 0) return x.expand(x.shape);
    sharedFloatType("Dropout", [x]);
    const isKept = randomMask(x, 1 - this.share, this.generator);
    return keepAndScale(x, isKept, this.share < 1 ? 1 / (1 - this.share) : 0);
  }
}
