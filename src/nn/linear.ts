import { checkOptions } from "../core/checks.js";
import { formatShape, shapeError } from "../core/shape.js";
import { matmul } from "../ops/matmul/matmul.js";
import { sharedFloatType } from "../ops/op.js";
import { checkTensors } from "../tensor/handle.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";
import { applyProduct, EPILOGUE_OPTIONS, type Epilogue } from "./epilogue.js";
import { Module } from "./module.js";
import { type LayerOptions, weightsFor } from "./weights.js";

/**
 * `activation(x · weightᵀ + bias) + residual` in one pass, from `[..., inputs]` and `[outputs, inputs]`.
 *
 * @example
 * linear(tensor([1, 2]), tensor([[1, 1], [1, -1]]), { activation: "relu" }); // [3, 0]
 */
export function linear(x: Tensor, weight: Tensor, epilogue: Epilogue = {}): Tensor {
  checkTensors("linear", [x, weight]);
  checkOptions("linear", epilogue, EPILOGUE_OPTIONS);
  if (weight.ndim !== 2 || x.shape.at(-1) !== weight.shape[1]) {
    const shapes = `${formatShape(x.shape)} and ${formatShape(weight.shape)}`;
    throw shapeError("linear", `expected shapes [..., inputs] and [outputs, inputs], but got ${shapes}`);
  }
  sharedFloatType("linear", [x, weight]);
  if (x.ndim === 1) return scope(() => linear(x.unsqueeze(0), weight, epilogue).squeeze(0));
  return scope(() => applyProduct(matmul, [x, weight.transpose(0, 1)], {}, epilogue));
}

/**
 * A fully connected layer.
 *
 * @example
 * new Linear(768, 32).call(zeros([5, 768])).shape; // [5, 32]
 */
export class Linear extends Module {
  /** `[outputs, inputs]`. */
  readonly weight: Tensor;
  /** `[outputs]`. */
  readonly bias: Tensor | undefined;

  constructor(inputs: number, outputs: number, options: LayerOptions & { bias?: boolean } = {}) {
    super();
    const weights = weightsFor("Linear", [inputs, outputs], options, ["bias"]);
    const initial = { uniformWithin: 1 / Math.sqrt(inputs) };
    this.weight = weights.take("weight", [outputs, inputs], initial, { groups: 1 });
    this.bias = options.bias === false ? undefined : weights.take("bias", [outputs], initial);
  }

  /** `[..., inputs]` to `[..., outputs]`. */
  forward(x: Tensor, epilogue?: Omit<Epilogue, "bias">): Tensor {
    return linear(x, this.weight, { ...epilogue, bias: this.bias });
  }
}
