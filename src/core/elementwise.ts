import { checkNoMore } from "./checks.js";
import { OssicleError } from "./errors.js";
import type { FunctionName } from "./functions.js";

/**
 * The elementwise methods, shared by tensors and by the traced values inside `map` and `fuse`. Operands broadcast, and
 * a number works as one.
 */
export abstract class Elementwise<Self> {
  /**
   * `this + other`.
   *
   * @example
   * tensor([1, 2]).add(10); // [11, 12]
   */
  add(other: Self | number, ...extra: []): Self {
    checkNoMore("add", extra, "Use mul() for alpha");
    return this.compute("add", other);
  }

  /**
   * `this - other`.
   *
   * @example
   * tensor([1, 2]).sub(tensor([[0], [1]])); // [[1, 2], [0, 1]]
   */
  sub(other: Self | number, ...extra: []): Self {
    checkNoMore("sub", extra, "Use mul() for alpha");
    return this.compute("sub", other);
  }

  /**
   * `this * other`.
   *
   * @example
   * tensor([1, 2]).mul(3); // [3, 6]
   */
  mul(other: Self | number): Self {
    return this.compute("mul", other);
  }

  /**
   * `this / other`, in floating point also for integers.
   *
   * @example
   * tensor([1, 2]).div(2); // [0.5, 1]
   */
  div(other: Self | number, ...extra: []): Self {
    checkNoMore("div", extra, "Use floor() to round");
    return this.compute("div", other);
  }

  /**
   * This to the power of `exponent`. Integers stay integers, unless it is a negative number or a fraction.
   *
   * @example
   * tensor([2, 3]).pow(2); // [4, 9]
   */
  pow(exponent: Self | number): Self {
    return this.compute(typeof exponent === "number" && exponent < 0 ? "floatPow" : "pow", exponent);
  }

  /**
   * `-this`.
   *
   * @example
   * tensor([1, -2]).neg(); // [-1, 2]
   */
  neg(): Self {
    return this.compute("neg");
  }

  /**
   * `1 / this`.
   *
   * @example
   * tensor([2, 4]).reciprocal(); // [0.5, 0.25]
   */
  reciprocal(): Self {
    return this.compute("reciprocal");
  }

  /**
   * The absolute value.
   *
   * @example
   * tensor([1, -2]).abs(); // [1, 2]
   */
  abs(): Self {
    return this.compute("abs");
  }

  /**
   * -1, 0 or 1.
   *
   * @example
   * tensor([-3, 0, 2]).sign(); // [-1, 0, 1]
   */
  sign(): Self {
    return this.compute("sign");
  }

  /**
   * Rounded down.
   *
   * @example
   * tensor([-1.5, 1.5]).floor(); // [-2, 1]
   */
  floor(): Self {
    return this.compute("floor");
  }

  /**
   * Rounded up.
   *
   * @example
   * tensor([-1.5, 1.5]).ceil(); // [-1, 2]
   */
  ceil(): Self {
    return this.compute("ceil");
  }

  /**
   * Rounded to the nearest whole number, ties to even.
   *
   * @example
   * tensor([1.5, 2.5]).round(); // [2, 2]
   */
  round(...extra: []): Self {
    checkNoMore("round", extra, "It rounds to whole numbers");
    return this.compute("round");
  }

  /**
   * The square root.
   *
   * @example
   * tensor([4, 9]).sqrt(); // [2, 3]
   */
  sqrt(): Self {
    return this.compute("sqrt");
  }

  /**
   * One over the square root.
   *
   * @example
   * tensor([4]).rsqrt(); // [0.5]
   */
  rsqrt(): Self {
    return this.compute("rsqrt");
  }

  /**
   * e to the power of this.
   *
   * @example
   * tensor([0, 1]).exp(); // [1, 2.718]
   */
  exp(): Self {
    return this.compute("exp");
  }

  /**
   * The natural logarithm.
   *
   * @example
   * tensor([1, 2]).log(); // [0, 0.693]
   */
  log(): Self {
    return this.compute("log");
  }

  /**
   * The sine of radians.
   *
   * @example
   * tensor([Math.PI / 6]).sin(); // [0.5]
   */
  sin(): Self {
    return this.compute("sin");
  }

  /**
   * The cosine of radians.
   *
   * @example
   * tensor([0, Math.PI]).cos(); // [1, -1]
   */
  cos(): Self {
    return this.compute("cos");
  }

  /**
   * The hyperbolic tangent.
   *
   * @example
   * tensor([0, 1]).tanh(); // [0, 0.762]
   */
  tanh(): Self {
    return this.compute("tanh");
  }

  /**
   * The error function.
   *
   * @example
   * tensor([0, 1]).erf(); // [0, 0.843]
   */
  erf(): Self {
    return this.compute("erf");
  }

  /**
   * `1 / (1 + exp(-this))`.
   *
   * @example
   * tensor([0, 1]).sigmoid(); // [0.5, 0.731]
   */
  sigmoid(): Self {
    return this.compute("sigmoid");
  }

  /**
   * This where it is positive, and 0 elsewhere.
   *
   * @example
   * tensor([-1, 2]).relu(); // [0, 2]
   */
  relu(): Self {
    return this.compute("relu");
  }

  /**
   * The Gaussian error linear unit, in its exact (erf) form.
   *
   * @example
   * tensor([-1, 1]).gelu(); // [-0.159, 0.841]
   */
  gelu(...extra: []): Self {
    checkNoMore("gelu", extra, "Only the exact form exists");
    return this.compute("gelu");
  }

  /**
   * `this * sigmoid(this)`.
   *
   * @example
   * tensor([0, 1]).silu(); // [0, 0.731]
   */
  silu(): Self {
    return this.compute("silu");
  }

  /**
   * The smaller of the two, or NaN if either is.
   *
   * @example
   * tensor([1, 5]).minimum(3); // [1, 3]
   */
  minimum(other: Self | number): Self {
    return this.compute("minimum", other);
  }

  /**
   * The larger of the two, or NaN if either is.
   *
   * @example
   * tensor([1, 5]).maximum(3); // [3, 5]
   */
  maximum(other: Self | number): Self {
    return this.compute("maximum", other);
  }

  /**
   * Held between two bounds. A bound that is `null` or left out does not apply.
   *
   * @example
   * tensor([-2, 0.5, 2]).clamp(0, 1); // [0, 0.5, 1]
   */
  clamp(low?: Self | number | null, high?: Self | number | null): Self {
    if (low != null) return high != null ? this.compute("clamp", low, high) : this.compute("clampBelow", low);
    if (high != null) return this.compute("clampAbove", high);
    throw new OssicleError("INVALID_ARGUMENT", "clamp needs a lower bound, an upper bound or both.");
  }

  /**
   * Whether `this === other`.
   *
   * @example
   * tensor([1, 2]).eq(2); // [0, 1]
   */
  eq(other: Self | number): Self {
    return this.compute("eq", other);
  }

  /**
   * Whether `this !== other`.
   *
   * @example
   * tensor([1, 2]).ne(2); // [1, 0]
   */
  ne(other: Self | number): Self {
    return this.compute("ne", other);
  }

  /**
   * Whether `this < other`.
   *
   * @example
   * tensor([1, 2]).lt(2); // [1, 0]
   */
  lt(other: Self | number): Self {
    return this.compute("lt", other);
  }

  /**
   * Whether `this <= other`.
   *
   * @example
   * tensor([1, 2]).le(2); // [1, 1]
   */
  le(other: Self | number): Self {
    return this.compute("le", other);
  }

  /**
   * Whether `this > other`.
   *
   * @example
   * tensor([1, 2]).gt(1); // [0, 1]
   */
  gt(other: Self | number): Self {
    return this.compute("gt", other);
  }

  /**
   * Whether `this >= other`.
   *
   * @example
   * tensor([1, 2]).ge(1); // [1, 1]
   */
  ge(other: Self | number): Self {
    return this.compute("ge", other);
  }

  /**
   * Whether this is NaN.
   *
   * @example
   * tensor([1, NaN]).isNaN(); // [0, 1]
   */
  isNaN(): Self {
    return this.compute("isNaN");
  }

  /**
   * Whether both are other than 0.
   *
   * @example
   * tensor([0, 2]).logicalAnd(1); // [0, 1]
   */
  logicalAnd(other: Self | number): Self {
    return this.compute("logicalAnd", other);
  }

  /**
   * Whether either is other than 0.
   *
   * @example
   * tensor([0, 2]).logicalOr(0); // [0, 1]
   */
  logicalOr(other: Self | number): Self {
    return this.compute("logicalOr", other);
  }

  /**
   * Whether this is 0.
   *
   * @example
   * tensor([true, false]).logicalNot(); // [0, 1]
   */
  logicalNot(): Self {
    return this.compute("logicalNot");
  }

  /**
   * `this ? whenTrue : whenFalse`, where anything but 0 is true.
   *
   * @example
   * tensor([-2, 3]).map((value) => value.gt(0).select(value, value.mul(0.1))); // [-0.2, 3]
   */
  select(whenTrue: Self | number, whenFalse: Self | number): Self {
    return this.compute("where", whenTrue, whenFalse);
  }

  protected abstract compute(name: FunctionName, ...others: (Self | number)[]): Self;
}
