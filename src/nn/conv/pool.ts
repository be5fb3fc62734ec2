import { checkOptions } from "../../core/checks.js";
import type { Expr } from "../../core/expr.js";
import { formatShape, shapeError } from "../../core/shape.js";
import { sharedFloatType } from "../../ops/op.js";
import { windowsOf } from "../../ops/unfold.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { type PerAxis, padded, perAxis, WINDOW_OPTIONS, type WindowOptions, windowAxes } from "./geometry.js";

/** Unlike `maximum`, this gives the whole gradient to the first of equal values, as PyTorch's pooling does. */
const firstLargest = (a: Expr, b: Expr): Expr => b.gt(a).logicalOr(b.isNaN()).select(b, a);

/**
 * The largest value in each window over the last two axes. The stride is the kernel's size by default.
 *
 * @example
 * maxPool2d(arange(16).reshape([1, 1, 4, 4]), 2); // [[[[5, 7], [13, 15]]]]
 */
export function maxPool2d(x: Tensor, kernel: PerAxis, options: WindowOptions = {}): Tensor {
  checkTensors("maxPool2d", [x]);
  checkOptions("maxPool2d", options, WINDOW_OPTIONS);
  sharedFloatType("maxPool2d", [x]);
  if (x.ndim < 2) throw shapeError("maxPool2d", `expected [..., height, width], but got ${formatShape(x.shape)}`);
  const sizes = perAxis("maxPool2d: the kernel", kernel, 2, 1);
  const windows = { ...options, stride: options.stride ?? sizes };
  return scope(() => {
    const axes = windowAxes("maxPool2d", x, sizes, windows);
    return [1, 0].reduce(
      (pooled, side) => {
        const along = {
          axis: x.ndim - 2 + side,
          size: sizes[side],
          hop: axes[side].stride,
          dilation: axes[side].dilation,
        };
        return windowsOf(pooled, along).reduce(firstLargest, -Infinity, -1);
      },
      padded(x, axes, -Infinity),
    );
  });
}
