/** The reductions that are composed from others. Each leaves its steps to the caller's scope. */
import { type DType, isFloat, workingFloat } from "../core/dtype.js";
import { product } from "../core/shape.js";
import type { ReduceOptions, Tensor } from "./tensor.js";

const KEEP = { keepDims: true };

export function mean(x: Tensor, axes: readonly number[], options?: ReduceOptions): Tensor {
  return widened(x).sum(axes, options).div(countOf(x, axes)).cast(resultType(x));
}

export function variance(x: Tensor, axes: readonly number[], correction: number, options?: ReduceOptions): Tensor {
  const wide = widened(x);
  const squares = wide.sub(wide.mean(axes, KEEP)).map((deviation) => deviation.mul(deviation));
  return squares
    .sum(axes, options)
    .div(Math.max(countOf(x, axes) - correction, 0))
    .cast(resultType(x));
}

export function logSumExp(x: Tensor, axes: readonly number[], options?: ReduceOptions): Tensor {
  const wide = widened(x);
  if (x.numel() === 0) return wide.sum(axes, options).log().cast(resultType(x));
  // Any shift gives the same result, but an infinite one would give NaN.
  const shift = wide
    .detach()
    .max(axes, KEEP)
    .map((peak) => peak.abs().eq(Infinity).select(0, peak));
  const logTotal = wide.sub(shift).exp().sum(axes, options).log();
  return logTotal.add(shift.reshape(logTotal.shape)).cast(resultType(x));
}

/** A total can overflow a narrow dtype where the result does not. */
const widened = (x: Tensor): Tensor => x.cast(workingFloat(x.dtype));
const resultType = ({ dtype }: Tensor): DType => (isFloat(dtype) ? dtype : "float32");
const countOf = ({ shape }: Tensor, axes: readonly number[]): number => product(axes.map((axis) => shape[axis]));
