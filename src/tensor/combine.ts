/** Functions of several tensors. */

import { checkInteger, checkOptions } from "../core/checks.js";
import { checkRepresentable } from "../core/dtype.js";
import { invalidArgument } from "../core/errors.js";
import type { Expr } from "../core/expr.js";
import type { AxisSlice } from "../core/layout.js";
import { formatShape, resolveAxis, shapeError } from "../core/shape.js";
import { concat as concatOp } from "../ops/concat.js";
import { padOp } from "../ops/pad.js";
import { offsetsFromDiagonal } from "./create.js";
import { checkTensors } from "./handle.js";
import { scope } from "./scope.js";
import { apply, applyElementwise, type Tensor } from "./tensor.js";

/**
 * Turns an elementwise function into one that takes tensors and numbers, and runs as one kernel with a gradient.
 *
 * @example
 * const blend = fuse((a, b, share) => a.add(b.sub(a).mul(share)));
 * blend(tensor([0, 4]), tensor([8]), 0.25); // [2, 5]
 */
export function fuse(compute: (...values: Expr[]) => Expr | number): (...operands: (Tensor | number)[]) => Tensor {
  return (...operands) => applyElementwise(operands, compute, "fuse");
}

/**
 * Joins tensors along an existing axis.
 *
 * @example
 * concat([zeros([2]), ones([1])], 0); // [0, 0, 1]
 */
export function concat(tensors: readonly Tensor[], axis = 0): Tensor {
  checkList("concat", tensors);
  return apply(concatOp, tensors, { axis: resolveAxis("concat", axis, tensors[0].ndim) })[0];
}

/**
 * Surrounds a tensor with a value. As in PyTorch, `amounts` holds pairs of before and after, from the last axis back.
 *
 * @example
 * pad(ones([1, 2]), [1, 0]); // [[0, 1, 1]]
 */
export function pad(x: Tensor, amounts: readonly number[], options: { value?: number } = {}): Tensor {
  checkOptions("pad", options, ["value"]);
  checkTensors("pad", [x]);
  if (amounts.length % 2 === 1 || amounts.length > 2 * x.ndim) {
    throw shapeError("pad", `${amounts.length} amounts are not pairs for the last axes of ${formatShape(x.shape)}`);
  }
  for (const amount of amounts) checkInteger("pad: each amount", amount, 0);
  checkRepresentable("pad", [options.value ?? 0], x.dtype);
  const margins = x.shape.map((_, axis) => [0, 1].map((side) => amounts[2 * (x.ndim - 1 - axis) + side] ?? 0));
  const shape = margins.map(([before, after], axis) => before + x.shape[axis] + after);
  const region = margins.map(([before], axis): AxisSlice => [before, before + x.shape[axis]]);
  return apply(padOp, [x], { shape, region, value: options.value ?? 0 })[0];
}

/**
 * Joins tensors of one shape along a new axis.
 *
 * @example
 * stack([zeros([2]), ones([2])], 0); // [[0, 0], [1, 1]]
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
 * where(tensor([true, false]), tensor([1, 2]), -1); // [1, -1]
 */
export function where(condition: Tensor, whenTrue: Tensor | number, whenFalse: Tensor | number): Tensor {
  checkTensors("where", [condition]);
  return condition.select(whenTrue, whenFalse);
}

/**
 * The last two axes with zeros above the diagonal, or above the one that lies `offset` further up.
 *
 * @example
 * tril(ones([2, 2])); // [[1, 0], [1, 1]]
 */
export function tril(x: Tensor, offset = 0): Tensor {
  return triangle("tril", x, offset, (offsets) => offsets.le(offset));
}

/**
 * The last two axes with zeros below the diagonal, or below the one that lies `offset` further up.
 *
 * @example
 * triu(ones([2, 2]), 1); // [[0, 1], [0, 0]]
 */
export function triu(x: Tensor, offset = 0): Tensor {
  return triangle("triu", x, offset, (offsets) => offsets.ge(offset));
}

function triangle(operation: string, x: Tensor, offset: number, isKept: (offsets: Expr) => Expr): Tensor {
  checkTensors(operation, [x]);
  if (!Number.isInteger(offset)) throw invalidArgument(`${operation}: the offset`, "a whole number", offset);
  if (x.ndim < 2) throw shapeError(operation, `needs matrices, but got shape ${formatShape(x.shape)}`);
  const masked = fuse((value, offsets) => isKept(offsets).select(value, 0));
  return scope(() => masked(x, offsetsFromDiagonal(x.size(-2), x.size(-1), x.device)).cast(x.dtype));
}

function checkList(operation: string, tensors: readonly Tensor[]): void {
  if (!Array.isArray(tensors) || tensors.length === 0) {
    throw invalidArgument(`${operation}: the first argument`, "a list of at least one tensor", tensors);
  }
  checkTensors(operation, tensors);
}
