import { checkInteger, checkNoMore } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { type AxisSlice, reshape, resolveReshape } from "../../core/layout.js";
import { allAxes, checkShape, product, resolveAxes, resolveAxis, type Shape, shapeError } from "../../core/shape.js";
import { unfold } from "../../ops/unfold.js";
import * as views from "../../ops/views.js";
import { Handle } from "../handle.js";
import { scope } from "../scope.js";
import type { Tensor } from "../tensor.js";

/** One axis, several, or (left out) all of them. */
export type Axes = number | readonly number[];

/** The methods that show the same storage in another way. */
export abstract class ViewMethods extends Handle {
  /**
   * The axes in another order.
   *
   * @example
   * zeros([2, 3, 4]).permute([2, 0, 1]).shape; // [4, 2, 3]
   */
  permute(axes: readonly number[]): Tensor {
    const order = resolveAxes("permute", axes, this.ndim);
    if (order.length !== this.ndim) throw shapeError("permute", `needs ${this.ndim} axes, but got ${order.length}`);
    return this.view(views.permute, order);
  }

  /**
   * Two axes swapped.
   *
   * @example
   * tensor([[1, 2], [3, 4]]).transpose(0, 1); // [[1, 3], [2, 4]]
   */
  transpose(a: number, b: number): Tensor {
    const [[first], [second]] = [a, b].map((axis) => resolveAxes("transpose", [axis], this.ndim));
    const swapped = (axis: number): number => (axis === first ? second : axis === second ? first : axis);
    return this.view(views.permute, allAxes(this.ndim).map(swapped));
  }

  /**
   * The same elements in another shape, in which one size may be -1. A view where possible, and otherwise a copy.
   *
   * @example
   * arange(4).reshape([2, -1]); // [[0, 1], [2, 3]]
   */
  reshape(this: Tensor, shape: Shape): Tensor {
    const target = resolveReshape(this.shape, shape);
    if (reshape(this.layout, target)) return this.view(views.reshape, target);
    return scope(() => this.clone().reshape(target));
  }

  /**
   * The axes from `first` to `last` as one.
   *
   * @example
   * zeros([2, 3, 4]).flatten(1).shape; // [2, 12]
   */
  flatten(this: Tensor, first = 0, last = -1): Tensor {
    const [from, to] = [first, last].map((axis) => resolveAxis("flatten", axis, Math.max(this.ndim, 1)));
    if (from > to) throw shapeError("flatten", `axis ${first} comes after axis ${last}`);
    return this.reshape(this.shape.toSpliced(from, to - from + 1, product(this.shape.slice(from, to + 1))));
  }

  /**
   * Without the given axes, or without all of them, where their length is 1.
   *
   * @example
   * zeros([1, 3, 1]).squeeze(0).shape; // [3, 1]
   */
  squeeze(this: Tensor, axes?: Axes, ...extra: []): Tensor {
    checkNoMore("squeeze", extra, "Give several axes as an array");
    const chosen = resolveAxes("squeeze", axes, this.ndim);
    return this.reshape(this.shape.filter((size, axis) => size !== 1 || !chosen.includes(axis)));
  }

  /**
   * With a new axis of length 1.
   *
   * @example
   * tensor([1, 2]).unsqueeze(-1); // [[1], [2]]
   */
  unsqueeze(this: Tensor, axis: number): Tensor {
    return this.reshape(this.shape.toSpliced(resolveAxis("unsqueeze", axis, this.ndim + 1), 0, 1));
  }

  /**
   * Axes of length 1 repeated, and leading ones added, without a copy. A size of -1 keeps that axis.
   *
   * @example
   * tensor([1, 2]).expand([2, -1]); // [[1, 2], [1, 2]]
   */
  expand(shape: Shape): Tensor {
    const target = Array.isArray(shape)
      ? shape.map((size, axis) => (size === -1 ? this.shape[axis - shape.length + this.ndim] : size))
      : shape;
    checkShape("expand", target);
    return this.view(views.expand, target);
  }

  /**
   * For each axis an index, `[start, end, step]` with any part `null` or missing, or `null` for all of it. The rules
   * are NumPy's, for negative steps too.
   *
   * @example
   * const x = tensor([[1, 2, 3], [4, 5, 6]]);
   * x.slice(null, 0); // [1, 4]
   * x.slice(-1, [null, null, -2]); // [6, 4]
   */
  slice(...axes: AxisSlice[]): Tensor {
    return this.view(
      views.slice,
      axes.map((part) => (Array.isArray(part) ? [part[0], part[1], part[2]] : part)),
    );
  }

  /**
   * `length` indices of one axis, from `start`.
   *
   * @example
   * arange(5).narrow(0, 1, 3); // [1, 2, 3]
   */
  narrow(axis: number, start: number, length: number): Tensor {
    const resolved = resolveAxis("narrow", axis, this.ndim);
    const size = this.shape[resolved];
    checkInteger("narrow: start", start, -size, size);
    const first = start < 0 ? start + size : start;
    checkInteger("narrow: length", length, 0, size - first);
    return this.slice(...new Array(resolved).fill(null), [first, first + length]);
  }

  /**
   * Consecutive parts of an axis, of the given lengths. With one length, the last part may be shorter.
   *
   * @example
   * arange(5).split(2); // [[0, 1], [2, 3], [4]]
   * arange(5).split([1, 4]); // [[0], [1, 2, 3, 4]]
   */
  split(lengths: number | readonly number[], axis = 0): Tensor[] {
    const size = this.shape[resolveAxis("split", axis, this.ndim)];
    const parts = typeof lengths === "object" ? lengths : evenParts(size, lengths);
    if (parts.reduce((total, length) => total + length, 0) !== size) {
      throw invalidArgument("split: the lengths", `parts of ${size}`, lengths);
    }
    let end = 0;
    return scope(() =>
      parts.map((length) => {
        end += length;
        return this.narrow(axis, end - length, length);
      }),
    );
  }

  /**
   * Reversed along some axes. Unlike in PyTorch, this is a view.
   *
   * @example
   * arange(3).flip(0); // [2, 1, 0]
   */
  flip(axes?: Axes, ...extra: []): Tensor {
    checkNoMore("flip", extra, "Give several axes as an array");
    const chosen = resolveAxes("flip", axes, this.ndim);
    return this.slice(...this.shape.map((_, axis): AxisSlice => (chosen.includes(axis) ? [null, null, -1] : null)));
  }

  /**
   * The windows of `size` that start every `hop` along an axis. A new last axis runs through each window.
   *
   * @example
   * arange(5).unfold(0, 3, 2); // [[0, 1, 2], [2, 3, 4]]
   */
  unfold(axis: number, size: number, hop: number): Tensor {
    checkInteger("unfold: size", size, 1);
    checkInteger("unfold: hop", hop, 1);
    return this.view(unfold, { axis: resolveAxis("unfold", axis, this.ndim), size, hop });
  }
}

function evenParts(size: number, length: number): number[] {
  checkInteger("split: the length", length, 1);
  return Array.from({ length: Math.ceil(size / length) }, (_, part) => Math.min(length, size - part * length));
}
