/** Checks and conversions that the speech operations share. */
import { workingFloat } from "../core/dtype.js";
import { formatShape, shapeError } from "../core/shape.js";
import { checkTensors } from "./handle.js";
import type { Tensor } from "./tensor.js";

/** Throws unless `x` is a tensor with these axes. */
export function checkRank(operation: string, x: Tensor, axes: readonly string[]): void {
  checkTensors(operation, [x]);
  if (x.ndim === axes.length) return;
  throw shapeError(operation, `expected shape [${axes.join(", ")}], but got ${formatShape(x.shape)}`);
}

/** Detached, and in float32 unless it is float64. The caller's scope frees the intermediates. */
export const inWorkingFloat = (x: Tensor): Tensor => x.detach().cast(workingFloat(x.dtype));
