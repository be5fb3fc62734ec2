import { checkNoMore } from "../../core/checks.js";
import { checkRepresentable } from "../../core/dtype.js";
import { invalidArgument, OssicleError } from "../../core/errors.js";
import type { Expr } from "../../core/expr.js";
import { checkShape, product, type Shape } from "../../core/shape.js";
import { elementsOf } from "../../cpu/storage.js";
import { padOp } from "../../ops/pad.js";
import { checkOnCpu } from "../dispatch.js";
import { Handle } from "../handle.js";
import { overwrite } from "../overwrite.js";
import { scope } from "../scope.js";
import { isRecorded, Leaf, withRecording } from "../tape.js";
import type { Tensor } from "../tensor.js";
import { type Traceable, trace } from "../trace.js";

/** The methods that change this tensor and return it. They write through views, and operands may overlap it. */
export abstract class InPlaceMethods extends Handle {
  /**
   * `add` in place.
   *
   * @example
   * tensor([1, 2]).add_(10); // [11, 12]
   */
  add_(this: Tensor, other: Tensor | number, ...extra: []): Tensor {
    checkNoMore("add_", extra, "Use mul() for alpha");
    return this.update("add_", [this, other], (a, b) => a.add(b));
  }

  /**
   * `sub` in place.
   *
   * @example
   * tensor([1, 2]).sub_(1); // [0, 1]
   */
  sub_(this: Tensor, other: Tensor | number, ...extra: []): Tensor {
    checkNoMore("sub_", extra, "Use mul() for alpha");
    return this.update("sub_", [this, other], (a, b) => a.sub(b));
  }

  /**
   * `mul` in place.
   *
   * @example
   * tensor([1, 2]).mul_(3); // [3, 6]
   */
  mul_(this: Tensor, other: Tensor | number): Tensor {
    return this.update("mul_", [this, other], (a, b) => a.mul(b));
  }

  /**
   * `div` in place.
   *
   * @example
   * tensor([1, 2]).div_(2); // [0.5, 1]
   */
  div_(this: Tensor, other: Tensor | number, ...extra: []): Tensor {
    checkNoMore("div_", extra, "Use floor() to round");
    return this.update("div_", [this, other], (a, b) => a.div(b));
  }

  /**
   * `pow` in place.
   *
   * @example
   * tensor([2, 3]).pow_(2); // [4, 9]
   */
  pow_(this: Tensor, other: Tensor | number): Tensor {
    return this.update("pow_", [this, other], (a, b) => a.pow(b));
  }

  /**
   * `neg` in place.
   *
   * @example
   * tensor([1, -2]).neg_(); // [-1, 2]
   */
  neg_(this: Tensor): Tensor {
    return this.update("neg_", [this], (x) => x.neg());
  }

  /**
   * `sin` in place.
   *
   * @example
   * tensor([0, Math.PI / 2]).sin_(); // [0, 1]
   */
  sin_(this: Tensor): Tensor {
    return this.update("sin_", [this], (x) => x.sin());
  }

  /**
   * `cos` in place.
   *
   * @example
   * tensor([0, Math.PI]).cos_(); // [1, -1]
   */
  cos_(this: Tensor): Tensor {
    return this.update("cos_", [this], (x) => x.cos());
  }

  /**
   * Sets every element.
   *
   * @example
   * const x = zeros([3]);
   * x.slice([1]).fill_(7);
   * x; // [0, 7, 7]
   */
  fill_(this: Tensor, value: number | boolean): Tensor {
    if (typeof value === "number") checkRepresentable("fill_", [value], this.dtype);
    return this.update("fill_", [typeof value === "boolean" ? Number(value) : value], (constant) => constant);
  }

  /**
   * Takes the values of `source`, broadcast and cast.
   *
   * @example
   * zeros([2, 2]).copy_(tensor([1, 2])); // [[1, 2], [1, 2]]
   */
  copy_(this: Tensor, source: Tensor): Tensor {
    return this.update("copy_", [source], (value) => value);
  }

  /**
   * `map` in place. `transform` also gets the values of `others`, broadcast.
   *
   * @example
   * tensor([1, 2]).map_((value, other) => value.mul(other).add(1), tensor([10, 20])); // [11, 41]
   */
  map_(
    this: Tensor,
    transform: (value: Expr, ...others: Expr[]) => Expr | number,
    ...others: (Tensor | number)[]
  ): Tensor {
    return this.update("map_", [this, ...others], transform);
  }

  /**
   * Replaces each element, in row-major order, by what any JavaScript function gives for it. It has no gradient, and
   * `map_` is much faster.
   *
   * @example
   * tensor([1, 2]).apply_((value) => (value % 2 === 0 ? 0 : value)); // [1, 0]
   */
  apply_(this: Tensor, transform: (value: number) => number): Tensor {
    checkOnCpu("apply_", this);
    if (isRecorded([this])) throw new OssicleError("NO_GRADIENT", "apply_ has no gradient. Use map_, or noGrad().");
    const results = Float64Array.from(this.data(), (value) => {
      const result = transform(value);
      if (typeof result === "number" || typeof result === "boolean") return result;
      throw invalidArgument("apply_: each result", "a number", result);
    });
    checkRepresentable("apply_", results, this.dtype);
    using source = this.dtype === "float64" ? this.clone() : this.cast("float64");
    elementsOf(source).set(results);
    return this.update("apply_", [source], (value) => value);
  }

  /**
   * `transpose` in place. Only this handle changes, and no element moves.
   *
   * @example
   * zeros([2, 3]).transpose_(0, 1).shape; // [3, 2]
   */
  transpose_(this: Tensor, a: number, b: number): Tensor {
    return this.rebind("transpose_", () => this.transpose(a, b));
  }

  /**
   * Takes a new shape, filled in row-major order with the elements so far and then with zeros. A tensor that grows, or
   * is not contiguous, moves to storage of its own.
   *
   * @example
   * tensor([1, 2, 3]).resize_([2, 2]); // [[1, 2], [3, 0]]
   */
  resize_(this: Tensor, shape: Shape): Tensor {
    checkShape("resize_", shape);
    const [before, after] = [this.numel(), product(shape)];
    return this.rebind("resize_", () => {
      const flat = this.contiguous().flatten();
      if (after <= before) return flat.narrow(0, 0, after).reshape(shape);
      return flat.run(padOp, { shape: [after], region: [[0, before]], value: 0 }).reshape(shape);
    });
  }

  private update(this: Tensor, operation: string, operands: readonly (Tensor | number)[], compute: Traceable): Tensor {
    overwrite(operation, this, trace(operation, operands, compute), this.apply);
    return this;
  }

  private rebind(this: Tensor, operation: string, make: () => Tensor): Tensor {
    if (this.origin?.node instanceof Leaf) {
      throw new OssicleError("NO_GRADIENT", `${operation}: a parameter must keep the shape of its gradient.`);
    }
    scope(() => {
      // Even inside noGrad, the handle must stay on the tape.
      const { references, layout } = withRecording(true, make);
      this.references.copy(references);
      this.layout = layout;
    });
    return this;
  }
}
