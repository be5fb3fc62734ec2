import { isFloat } from "../../core/dtype.js";
import { sameShape, shapeError } from "../../core/shape.js";
import { matmul } from "../../ops/matmul/matmul.js";
import { solve } from "../../ops/solve/solve.js";
import { checkTensors, Handle } from "../handle.js";
import { integerProduct } from "../integer-product.js";
import { scope } from "../scope.js";
import type { Tensor } from "../tensor.js";

/** The methods that take the last two axes as matrices, and broadcast over the others. */
export abstract class LinearAlgebraMethods extends Handle {
  /**
   * The matrix product. A vector acts as one row or column. Integers give int32.
   *
   * @example
   * tensor([[1, 2], [3, 4]]).matmul(tensor([1, 1])); // [3, 7]
   */
  matmul(this: Tensor, other: Tensor): Tensor {
    checkTensors("matmul", [other]);
    if (this.ndim === 0 || other.ndim === 0) throw shapeError("matmul", "needs vectors or matrices, not rank 0");
    if (other.ndim === 1) return scope(() => this.matmul(other.unsqueeze(1)).squeeze(-1));
    if (this.ndim === 1) return scope(() => this.unsqueeze(0).matmul(other).squeeze(-2));
    if (isFloat(this.dtype) || isFloat(other.dtype)) return this.run(matmul, {}, other);
    return scope(() => integerProduct(this, other, this.apply));
  }

  /**
   * The inverse of each square matrix, computed in float64. A singular one is an error.
   *
   * @example
   * tensor([[2, 0], [0, 4]]).inverse(); // [[0.5, 0], [0, 0.25]]
   */
  inverse(): Tensor {
    return this.run(solve, { name: "inverse" });
  }

  /**
   * The `x` for which `this.matmul(x)` is `b`, computed in float64. As in PyTorch, `b` holds vectors if it has one
   * axis, or this tensor's shape without the last. A singular matrix is an error.
   *
   * @example
   * tensor([[0, 2], [1, 1]]).solve(tensor([4, 3])); // [1, 2]
   */
  solve(b: Tensor): Tensor {
    checkTensors("solve", [b]);
    const holdsVectors = b.ndim === 1 || sameShape(b.shape, this.shape.slice(0, -1));
    if (holdsVectors) return scope(() => this.run(solve, { name: "solve" }, b.unsqueeze(-1)).squeeze(-1));
    return this.run(solve, { name: "solve" }, b);
  }
}
