/** Functions of several tensors. */

import { checkInteger, checkOptions, invalidArgument } from "../core/errors.js";
import type { Expr } from "../core/expr.js";
import type { AxisSlice } from "../core/layout.js";
import { formatShape, resolveAxis, shapeError } from "../core/shape.js";
import { concat as concatOp } from "../ops/concat.js";
import { embed } from "../ops/embed.js";
import { scope } from "./scope.js";
import { apply, applyElementwise, checkTensors, type Tensor } from "./tensor.js";

/**
 * Turns an elementwise function into one that takes tensors and numbers, and runs as one kernel with a gradient.
 *
 * @example
 * const blend = fuse((a, b, share) => a.add(b.sub(a).mul(share)));
 * blend(x, y, 0.25);
 */
export function fuse(compute: (...values: Expr[]) => Expr | number): (...operands: (Tensor | number)[]) => Tensor {
  return (...operands) => applyElementwise(operands, compute, "fuse");
}

/**
 * Joins tensors along an existing axis.
 *
 * @example
 * concat([zeros([2, 3]), ones([1, 3])], 0); // shape [3, 3]
 */
export function concat(tensors: readonly Tensor[], axis = 0): Tensor {
  checkList("concat", tensors);
  return apply(concatOp, tensors, { axis: resolveAxis("concat", axis, tensors[0].ndim) })[0];
}

/**
 * Surrounds a tensor with a value. As in PyTorch, `amounts` holds pairs of before and after, from the last axis back.
 *
 * @example
 * pad(ones([2, 3]), [1, 0]); // shape [2, 4], with a first column of zeros
 */
export function pad(x: Tensor, amounts: readonly number[], options: { value?: number } = {}): Tensor {
  checkOptions("pad", options, ["value"]);
  checkTensors("pad", [x]);
  if (amounts.length % 2 === 1 || amounts.length > 2 * x.ndim) {
    throw shapeError("pad", `${amounts.length} amounts are not pairs for the last axes of ${formatShape(x.shape)}`);
  }
  for (const amount of amounts) checkInteger("pad: each amount", amount, 0);
  const margins = x.shape.map((_, axis) => [0, 1].map((side) => amounts[2 * (x.ndim - 1 - axis) + side] ?? 0));
  const shape = margins.map(([before, after], axis) => before + x.shape[axis] + after);
  const region = margins.map(([before], axis): AxisSlice => [before, before + x.shape[axis]]);
  return apply(embed, [x], { shape, region, background: options.value ?? 0 })[0];
}

/**
 * Joins tensors of one shape along a new axis.
 *
 * @example
 * stack([zeros([3]), ones([3])], 0); // shape [2, 3]
 */
export function stack(tensors: readonly Tensor[], axis = 0): Tensor {
  checkList("stack", tensors);
  return scope(() =>
    concat(
      tensors.map((each) => each.unsqueeze(axis)),
      axis,
    ),
  );
}

/**
 * `whenTrue` where the condition holds, and `whenFalse` elsewhere. All three broadcast.
 *
 * @example
 * where(x.gt(0), x, -Infinity);
 */
export function where(condition: Tensor, whenTrue: Tensor | number, whenFalse: Tensor | number): Tensor {
  checkTensors("where", [condition]);
  return condition.select(whenTrue, whenFalse);
}

function checkList(operation: string, tensors: readonly Tensor[]): void {
  if (!Array.isArray(tensors) || tensors.length === 0) {
    throw invalidArgument(`${operation}: the first argument`, "a list of at least one tensor", tensors);
  }
  checkTensors(operation, tensors);
}
