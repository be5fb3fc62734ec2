import { gather } from "../ops/gather/gather.js";
import { checkTensors } from "../tensor/handle.js";
import { apply, type Tensor } from "../tensor/tensor.js";
import { Module } from "./module.js";
import { type LayerOptions, weightsFor } from "./weights.js";

/**
 * A learnt vector for each of `count` tokens.
 *
 * @example
 * new Embedding(100, 8).call(tensor([[4, 7, 4]], { dtype: "int32" })).shape; // [1, 3, 8]
 */
export class Embedding extends Module {
  /** `[count, width]`. */
  readonly weight: Tensor;

  constructor(count: number, width: number, options: LayerOptions = {}) {
    super();
    this.weight = weightsFor("Embedding", [count, width], options, []).take("weight", [count, width], { deviation: 1 });
  }

  /** int32 `[...]` to `[..., width]`. */
  forward(tokens: Tensor): Tensor {
    checkTensors("Embedding", [tokens]);
    const width = this.weight.size(1);
    const indices = tokens.reshape([tokens.numel(), 1]).expand([-1, width]);
    return apply(gather, [this.weight, indices], { name: "Embedding", axis: 0 })[0].reshape([...tokens.shape, width]);
  }
}
