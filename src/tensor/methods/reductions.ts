import { checkOptions } from "../../core/checks.js";
import { workingFloat } from "../../core/dtype.js";
import { Expr } from "../../core/expr.js";
import { Formula } from "../../core/formula.js";
import { resolveAxes, resolveAxis } from "../../core/shape.js";
import { cumsum } from "../../ops/cumsum/cumsum.js";
import { map } from "../../ops/map/map.js";
import type { Op } from "../../ops/op.js";
import * as reductions from "../../ops/reduce/reduce.js";
import { logSoftmax, softmax } from "../../ops/softmax/softmax.js";
import { Handle } from "../handle.js";
import { scope } from "../scope.js";
import * as statistics from "../statistics.js";
import { isRecorded } from "../tape.js";
import type { Tensor } from "../tensor.js";
import type { Axes } from "./views.js";

/** What every reduction takes. */
export interface ReduceOptions {
  /** Leave each reduced axis in place, with length 1. */
  keepDims?: boolean;
}

/** The options of `variance` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** Subtracted from the count. As in PyTorch, the default is 1 (Bessel's correction). */
  correction?: number;
}

/** The methods that combine the elements along axes. */
export abstract class ReductionMethods extends Handle {
  /**
   * The sum. Integers and truth values give int32.
   *
   * @example
   * tensor([[1, 2], [3, 4]]).sum(0); // [4, 6]
   */
  sum(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.sum, axes, options);
  }

  /**
   * The product. Integers and truth values give int32.
   *
   * @example
   * tensor([2, 3]).prod(); // 6
   */
  prod(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.prod, axes, options);
  }

  /**
   * The average.
   *
   * @example
   * tensor([[1, 2], [3, 4]]).mean(1, { keepDims: true }); // [[1.5], [3.5]]
   */
  mean(this: Tensor, axes?: Axes, options?: ReduceOptions): Tensor {
    return scope(() => statistics.mean(this, resolveAxes("mean", axes, this.ndim), options));
  }

  /**
   * The sum of squared deviations, divided by the count less `correction`.
   *
   * @example
   * tensor([1, 3]).variance(); // 2
   * tensor([1, 3]).variance(0, { correction: 0 }); // 1
   */
  variance(this: Tensor, axes?: Axes, options: VarianceOptions = {}): Tensor {
    return scope(() => statistics.varianceOrStd("variance", this, axes, options));
  }

  /**
   * The square root of `variance`.
   *
   * @example
   * tensor([1, 3, 5]).std(); // 2
   */
  std(this: Tensor, axes?: Axes, options: VarianceOptions = {}): Tensor {
    return scope(() => statistics.varianceOrStd("std", this, axes, options));
  }

  /**
   * `log(sum(exp(this)))`, without overflow.
   *
   * @example
   * tensor([1000, 1000]).logSumExp(); // 1000.693
   */
  logSumExp(this: Tensor, axes?: Axes, options?: ReduceOptions): Tensor {
    return scope(() => statistics.logSumExp(this, resolveAxes("logSumExp", axes, this.ndim), options));
  }

  /**
   * The largest value, or NaN if there is one.
   *
   * @example
   * tensor([[1, 5], [3, 4]]).max(1); // [5, 4]
   */
  max(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.max, axes, options);
  }

  /**
   * The smallest value, or NaN if there is one.
   *
   * @example
   * tensor([3, -1]).min(); // -1
   */
  min(axes?: Axes, options?: ReduceOptions): Tensor {
    return this.reduceWith(reductions.min, axes, options);
  }

  /**
   * The first index of the largest value along an axis, or in the flattened tensor.
   *
   * @example
   * tensor([[1, 5], [4, 4]]).argmax(1); // [1, 0]
   */
  argmax(this: Tensor, axis?: number, options?: ReduceOptions): Tensor {
    return this.findWith(reductions.argmax, axis, options);
  }

  /**
   * The first index of the smallest value along an axis, or in the flattened tensor.
   *
   * @example
   * tensor([3, -1]).argmin(); // 1
   */
  argmin(this: Tensor, axis?: number, options?: ReduceOptions): Tensor {
    return this.findWith(reductions.argmin, axis, options);
  }

  /**
   * Whether any element is other than 0.
   *
   * @example
   * tensor([1, NaN]).isNaN().any(); // 1
   */
  any(this: Tensor, axes?: Axes, options?: ReduceOptions): Tensor {
    return scope(() => this.cast("bool").sum(axes, options).gt(0));
  }

  /**
   * Whether every element is other than 0.
   *
   * @example
   * tensor([[1, 2], [0, 4]]).all(1); // [1, 0]
   */
  all(this: Tensor, axes?: Axes, options?: ReduceOptions): Tensor {
    return scope(() => this.eq(0).sum(axes, options).eq(0));
  }

  /**
   * Traces `combine` once, and reduces `initial` followed by the elements with it, as a vector kernel. It must be
   * associative, but need not be commutative.
   *
   * @example
   * tensor([[1, 5], [3, 4]]).reduce((a, b) => a.maximum(b), -Infinity, 1); // [5, 4]
   */
  reduce(
    this: Tensor,
    combine: (a: Expr, b: Expr) => Expr | number,
    initial: number,
    axes?: Axes,
    options: ReduceOptions = {},
  ): Tensor {
    const attrs = { ...this.reduceAttrs("reduce", axes, options), combine: Formula.trace(2, combine), initial };
    const epilogue = Formula.trace(1, (total) => combine(Expr.from(initial), total));
    if (!isRecorded([this]) || this.numel() === 0) return this.run(reductions.custom, { ...attrs, epilogue });
    return scope(() => {
      const pair = (a: Tensor, b: Tensor): Tensor => a.run(map, { formula: attrs.combine }, b);
      const total = statistics.treeReduce(this.cast(workingFloat(this.dtype)), attrs, pair);
      return total.run(map, { formula: epilogue, dtype: epilogue.givesBool ? "bool" : this.dtype });
    });
  }

  /**
   * The running total along an axis. On the CPU floats add up in float64; integers and truth values give int32.
   *
   * @example
   * tensor([1, 2, 3]).cumsum(0); // [1, 3, 6]
   */
  cumsum(this: Tensor, axis = -1): Tensor {
    return this.along(cumsum, axis);
  }

  /**
   * Exponentials that add up to 1 along an axis.
   *
   * @example
   * tensor([0, 0, -Infinity]).softmax(); // [0.5, 0.5, 0]
   */
  softmax(this: Tensor, axis = -1): Tensor {
    return this.along(softmax, axis);
  }

  /**
   * The logarithm of `softmax`, accurate even where that would underflow.
   *
   * @example
   * tensor([0, -200]).logSoftmax(); // [0, -200]
   */
  logSoftmax(this: Tensor, axis = -1): Tensor {
    return this.along(logSoftmax, axis);
  }

  private along(this: Tensor, op: Op<{ axis: number }>, axis: number): Tensor {
    if (this.ndim === 0) return scope(() => this.unsqueeze(0).along(op, axis).squeeze());
    return this.run(op, { axis: resolveAxis(op.name, axis, this.ndim) });
  }

  private findWith(this: Tensor, op: Op<reductions.ReduceAttrs>, axis?: number, options?: ReduceOptions): Tensor {
    if (axis !== undefined && this.ndim > 0) return this.reduceWith(op, resolveAxis(op.name, axis, this.ndim), options);
    const shape = options?.keepDims ? this.shape.map(() => 1) : [];
    return scope(() =>
      this.flatten()
        .reduceWith(op, axis ?? 0, options)
        .reshape(shape),
    );
  }

  private reduceWith(op: Op<reductions.ReduceAttrs>, axes?: Axes, options: ReduceOptions = {}): Tensor {
    return this.run(op, this.reduceAttrs(op.name, axes, options));
  }

  private reduceAttrs(name: string, axes: Axes | undefined, options: ReduceOptions): reductions.ReduceAttrs {
    checkOptions(name, options, ["keepDims"]);
    return { axes: resolveAxes(name, axes, this.ndim), keepDims: options.keepDims ?? false };
  }
}
