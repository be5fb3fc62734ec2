import { checkInteger, checkOptions } from "../core/checks.js";
import type { DType } from "../core/dtype.js";
import type { Shape } from "../core/shape.js";
import { full } from "../tensor/create.js";
import { type Generator, rand, randn } from "../tensor/random.js";
import { keep, scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";

/** A parameter's initialiser, used where nothing is stored for it. */
export type Initial =
  { readonly constant: number } | { readonly uniformWithin: number } | { readonly deviation: number };

/**
 * Where a layer gets its parameters. Asking a checkpoint, rather than loading it over random values, means that weights
 * are held only once.
 */
export interface Weights {
  /** The weights of one part, whose names all start with `name` and a dot. */
  part(name: string | number): Weights;
  /** Whether a parameter is stored. */
  has(name: string): boolean;
  /** A parameter that the caller then owns. */
  take(name: string, shape: Shape, initial: Initial, factor?: Factor): Tensor;
}

/** Marks a parameter as used only as the weights of a matmul or convolution, so that a loader may prepack it. */
export interface Factor {
  /** Those of a convolution, and otherwise 1. */
  readonly groups: number;
  /** Whether it must stay float32, whatever precision is asked for. */
  readonly isDelicate?: boolean;
}

/** The same source, for a layer whose weight is used as `factor` says. */
export function asPackable(weights: Weights, factor: Factor): Weights {
  return {
    ...weights,
    take: (name, shape, initial) => weights.take(name, shape, initial, name === "weight" ? factor : undefined),
  };
}

/** What every layer with parameters takes. */
export interface LayerOptions {
  /** The dtype of new parameters. */
  dtype?: DType;
  /** Stored parameters to use instead of new ones. */
  weights?: Weights;
}

/** Checks a layer's sizes, and that its options are the common ones or its `own`. */
export function weightsFor(
  layer: string,
  sizes: readonly number[],
  options: LayerOptions,
  own: readonly string[],
): Weights {
  for (const size of sizes) checkInteger(`${layer}: each size`, size, 1);
  checkOptions(layer, options, [...own, "dtype", "weights"]);
  return options.weights ?? newWeights(options.dtype);
}

export function newWeights(dtype?: DType, generator?: Generator): Weights {
  function create(shape: Shape, initial: Initial): Tensor {
    if ("constant" in initial) return full(shape, initial.constant, { dtype });
    if ("deviation" in initial) return randn(shape, { dtype, generator }).mul(initial.deviation);
    return rand(shape, { dtype, generator }).map((unit) => unit.mul(2).sub(1).mul(initial.uniformWithin));
  }

  const weights: Weights = {
    part: () => weights,
    has: () => false,
    take(_name, shape, initial) {
      const parameter = keep(scope(() => create(shape, initial)));
      parameter.requiresGrad = true;
      return parameter;
    },
  };
  return weights;
}
