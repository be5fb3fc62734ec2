import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { checkRepresentable } from "../../core/dtype.js";
import { formatShape, resolveAxis, shapeError } from "../../core/shape.js";
import { gather, scatterAdd } from "../../ops/gather/gather.js";
import { rank } from "../../ops/rank/rank.js";
import { checkTensors, Handle } from "../handle.js";
import { scope } from "../scope.js";
import type { Tensor } from "../tensor.js";

/** Values in order, and the int32 indices that they had. */
export interface Ranked {
  values: Tensor;
  indices: Tensor;
}

/** The methods that move elements by their indices. */
export abstract class IndexingMethods extends Handle {
  /**
   * One element for each int32 index, which replaces its own position along `axis`: along axis 1, the result at
   * `[i][j]` is `this[i][indices[i][j]]`.
   *
   * @example
   * tensor([[1, 2], [3, 4]]).gather(1, tensor([[1], [0]], { dtype: "int32" })); // [[2], [3]]
   */
  gather(axis: number, indices: Tensor): Tensor {
    return this.run(gather, { name: "gather", axis: resolveAxis("gather", axis, this.ndim) }, indices);
  }

  /**
   * The slices along `axis` at a vector of int32 indices.
   *
   * @example
   * tensor([[1, 2], [3, 4]]).indexSelect(0, tensor([1, 1], { dtype: "int32" })); // [[3, 4], [3, 4]]
   */
  indexSelect(axis: number, indices: Tensor): Tensor {
    const name = "indexSelect";
    const along = resolveAxis(name, axis, this.ndim);
    checkTensors(name, [indices]);
    if (indices.ndim > 1) throw shapeError(name, `needs a vector of indices, but got ${formatShape(indices.shape)}`);
    return scope(() => {
      const alongAxis = indices.reshape(this.shape.map((_, each) => (each === along ? indices.numel() : 1)));
      return this.run(gather, { name, axis: along }, alongAxis.expand(this.shape.with(along, -1)));
    });
  }

  /**
   * A copy, with each of `values` added at the place that `gather` would take it from. They are added in order, so the
   * result is always the same.
   *
   * @example
   * zeros([3]).scatterAdd(0, tensor([2, 0, 2], { dtype: "int32" }), tensor([1, 2, 3])); // [2, 0, 4]
   */
  scatterAdd(axis: number, indices: Tensor, values: Tensor): Tensor {
    const name = "scatterAdd";
    return this.run(scatterAdd, { name, axis: resolveAxis(name, axis, this.ndim) }, indices, values);
  }

  /**
   * A copy with `value` wherever `mask` holds.
   *
   * @example
   * tensor([1, 2]).maskedFill(tensor([false, true]), -1); // [1, -1]
   */
  maskedFill(this: Tensor, mask: Tensor, value: number): Tensor {
    checkTensors("maskedFill", [mask]);
    checkRepresentable("maskedFill", [value], this.dtype);
    return scope(() => mask.expand(this.shape).select(value, this).cast(this.dtype));
  }

  /**
   * The `k` largest values along an axis (the last by default), or the smallest, best first. Ties go to the lower
   * index, and NaN is the largest value.
   *
   * @example
   * const { values, indices } = tensor([5, 9, 5, 1]).topk(2);
   * values; // [9, 5]
   * indices; // [1, 0]
   */
  topk(this: Tensor, k: number, options: { axis?: number; largest?: boolean } = {}): Ranked {
    checkOptions("topk", options, ["axis", "largest"]);
    const { axis = -1, largest = true } = options;
    checkChoice("topk: largest", largest, [true, false]);
    return this.ranked("topk", axis, largest, k);
  }

  /**
   * The values in order along an axis (the last by default). Equal values keep their order, and NaN is the largest.
   *
   * @example
   * tensor([3, 1, 2]).sort().indices; // [1, 2, 0]
   * tensor([3, 1, 2]).sort({ descending: true }).values; // [3, 2, 1]
   */
  sort(this: Tensor, options: { axis?: number; descending?: boolean } = {}): Ranked {
    checkOptions("sort", options, ["axis", "descending"]);
    const { axis = -1, descending = false } = options;
    checkChoice("sort: descending", descending, [true, false]);
    return this.ranked("sort", axis, descending, this.shape.at(axis) ?? 1);
  }

  private ranked(this: Tensor, name: string, axis: number, largest: boolean, k: number): Ranked {
    const along = resolveAxis(name, axis, Math.max(this.ndim, 1));
    checkInteger(`${name}: k`, k, 0, this.shape[along] ?? 1);
    return scope(() => {
      const x = this.ndim === 0 ? this.unsqueeze(0) : this;
      const indices = x.run(rank, { axis: along, k, largest });
      const values = x.gather(along, indices);
      return this.ndim === 0 ? { values: values.squeeze(), indices: indices.squeeze() } : { values, indices };
    });
  }
}
