/** The reductions that are composed from others. The caller's scope frees their intermediates. */

import { checkOptions } from "../core/checks.js";
import { type DType, isFloat, workingFloat } from "../core/dtype.js";
import { allAxes, product, resolveAxes } from "../core/shape.js";
import { type ReduceAttrs, reduced } from "../ops/reduce/reduce.js";
import type { ReduceOptions, VarianceOptions } from "./methods/reductions.js";
import type { Axes } from "./methods/views.js";
import type { Tensor } from "./tensor.js";

const KEEP = { keepDims: true };

export function mean(x: Tensor, axes: readonly number[], options?: ReduceOptions): Tensor {
  return widened(x).sum(axes, options).div(countOf(x, axes)).cast(resultType(x));
}

export function varianceOrStd(
  name: "variance" | "std",
  x: Tensor,
  over: Axes | undefined,
  options: VarianceOptions,
): Tensor {
  checkOptions(name, options, ["keepDims", "correction"]);
  const { keepDims, correction = 1 } = options;
  const axes = resolveAxes(name, over, x.ndim);
  const wide = widened(x);
  const squares = wide.sub(wide.mean(axes, KEEP)).map((deviation) => deviation.mul(deviation));
  const variance = squares.sum(axes, { keepDims }).div(Math.max(countOf(x, axes) - correction, 0));
  // The root's slope at 0 is infinite, and PyTorch takes the gradient there as 0.
  return (name === "std" ? variance.map((value) => value.relu().sqrt()) : variance).cast(resultType(x));
}

export function logSumExp(x: Tensor, axes: readonly number[], options?: ReduceOptions): Tensor {
  const wide = widened(x);
  if (x.numel() === 0) return wide.sum(axes, options).log().cast(resultType(x));
  // Any shift gives the same result, but an infinite one would give NaN.
  const shift = wide
    .detach()
    .max(axes, KEEP)
    .map((max) => max.abs().eq(Infinity).select(0, max));
  const logTotal = wide.sub(shift).exp().sum(axes, options).log();
  return logTotal.add(shift.reshape(logTotal.shape)).cast(resultType(x));
}

/** A pairwise tree reduction, so that the gradient follows from that of `pair`. */
export function treeReduce(x: Tensor, attrs: ReduceAttrs, pair: (a: Tensor, b: Tensor) => Tensor): Tensor {
  const isReduced = (axis: number): number => Number(attrs.axes.includes(axis));
  const reducedFirst = allAxes(x.ndim).sort((a, b) => isReduced(b) - isReduced(a));
  const leftovers: Tensor[] = [];
  let level = x.permute(reducedFirst).reshape([countOf(x, attrs.axes), ...reduced(x.shape, attrs)]);
  while (level.size(0) > 1) {
    if (level.size(0) % 2 === 1) leftovers.unshift(level.slice(-1));
    level = pair(level.slice([0, -1, 2]), level.slice([1, null, 2]));
  }
  return leftovers.reduce((total, next) => pair(total, next), level.slice(0));
}

/** A total can overflow a narrow dtype where the result does not. */
const widened = (x: Tensor): Tensor => x.cast(workingFloat(x.dtype));
const resultType = ({ dtype }: Tensor): DType => (isFloat(dtype) ? dtype : "float32");
const countOf = ({ shape }: Tensor, axes: readonly number[]): number => product(axes.map((axis) => shape[axis]));
