import { checkOptions } from "../../core/checks.js";
import { DTYPES } from "../../core/dtype.js";
import { invalidArgument } from "../../core/errors.js";
import { ceilDiv, formatShape, product, sameShape, shapeError } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { full } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { layerNormGradientInto, layerNormInto, ROWS_PER_PARTIAL } from "./layer-norm.cpu.js";
import { layerNormGradientOnGpu, layerNormOnGpu } from "./layer-norm.gpu.js";

/** What every norm takes. */
export interface NormOptions {
  /** Added to the variance. The default is 1e-5. */
  eps?: number;
}

export function epsOf(norm: string, { eps = 1e-5 }: NormOptions): number {
  if (eps >= 0) return eps;
  throw invalidArgument(`${norm}: eps`, "at least 0", eps);
}

/** Takes the upstream gradient, the input and the weight. The tape adds up the parameters' partial sums. */
const gradientOp: Op<{ eps: number }> = {
  name: "layerNorm",
  infer([, { shape, dtype }]) {
    const parts = ceilDiv(product(shape.slice(0, -1)), ROWS_PER_PARTIAL);
    const partial = { shape: [parts, ...shape.slice(-1)], dtype: DTYPES[dtype].computesIn };
    return [{ shape, dtype }, partial, partial];
  },
  cpu: ([g, x, weight], outputs, { eps }) => layerNormGradientInto(outputs, g, x, weight, eps),
  gpu: ([g, x, weight], outputs, { eps }) => layerNormGradientOnGpu(outputs, g, x, weight, eps),
};

const layerNormOp: Op<{ eps: number }> = {
  name: "layerNorm",

  infer(inputs) {
    const [{ shape }, ...parameters] = inputs;
    if (shape.length === 0 || !parameters.every((parameter) => sameShape(parameter.shape, shape.slice(-1)))) {
      const shapes = inputs.map((input) => formatShape(input.shape)).join(", ");
      throw shapeError("layerNorm", `expected shapes [..., width], [width], [width], but got ${shapes}`);
    }
    return [{ shape, dtype: sharedFloatType("layerNorm", inputs) }];
  },

  cpu: ([x, weight, bias], [output], { eps }) => layerNormInto(output, x, weight, bias, eps),
  gpu: ([x, weight, bias], [output], { eps }) => layerNormOnGpu(output, x, weight, bias, eps),

  gradient: {
    saves: () => [0, 1],
    backward: ({ upstream, saved, attrs, apply }) => apply(gradientOp, [...upstream, ...saved], attrs),
  },
};

/**
 * Brings the last axis to mean 0 and variance 1, then scales it by `weight` and adds `bias`, if they are given.
 *
 * @example
 * layerNorm(tensor([1, 3]), tensor([1, 2]), zeros([2])); // [-1, 2]
 */
export function layerNorm(x: Tensor, weight?: Tensor, bias?: Tensor, options: NormOptions = {}): Tensor {
  checkTensors("layerNorm", [x]);
  checkOptions("layerNorm", options, ["eps"]);
  const eps = epsOf("layerNorm", options);
  const constant = (value: number): Tensor => full(x.shape.slice(-1), value, { dtype: x.dtype, device: x.device });
  return scope(() => apply(layerNormOp, [x, weight ?? constant(1), bias ?? constant(0)], { eps })[0]);
}

/**
 * `layerNorm` with parameters of its own.
 *
 * @example
 * new LayerNorm(2).call(tensor([1, 3])); // [-1, 1]
 */
export class LayerNorm extends Module {
  /** `[width]`. */
  readonly weight: Tensor;
  /** `[width]`. */
  readonly bias: Tensor;
  private readonly eps: number | undefined;

  constructor(width: number, options: LayerOptions & NormOptions = {}) {
    super();
    const weights = weightsFor("LayerNorm", [width], options, ["eps"]);
    this.weight = weights.take("weight", [width], { constant: 1 });
    this.bias = weights.take("bias", [width], { constant: 0 });
    this.eps = options.eps;
  }

  /** `[..., width]` to the same shape. */
  forward(x: Tensor): Tensor {
    return layerNorm(x, this.weight, this.bias, { eps: this.eps });
  }
}
