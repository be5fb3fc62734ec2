import { OssicleError } from "./errors.js";
import type { FunctionName } from "./functions.js";

/**
 * The elementwise methods, shared by tensors and by the traced values inside `map` and `fuse`. Operands broadcast, and
 * a number works as one.
 */
export abstract class Elementwise<Self> {
  protected abstract compute(name: FunctionName, ...others: (Self | number)[]): Self;

  /** `this + other`. */
  add(other: Self | number): Self {
    return this.compute("add", other);
  }

  /** `this - other`. */
  sub(other: Self | number): Self {
    return this.compute("sub", other);
  }

  /** `this * other`. */
  mul(other: Self | number): Self {
    return this.compute("mul", other);
  }

  /** `this / other`, in floating point also for integers. */
  div(other: Self | number): Self {
    return this.compute("div", other);
  }

  /** `-this`. */
  neg(): Self {
    return this.compute("neg");
  }

  /** The absolute value. */
  abs(): Self {
    return this.compute("abs");
  }

  /** The square root. */
  sqrt(): Self {
    return this.compute("sqrt");
  }

  /** e to the power of this. */
  exp(): Self {
    return this.compute("exp");
  }

  /** The natural logarithm. */
  log(): Self {
    return this.compute("log");
  }

  /** The sine of radians. */
  sin(): Self {
    return this.compute("sin");
  }

  /** The cosine of radians. */
  cos(): Self {
    return this.compute("cos");
  }

  /** The hyperbolic tangent. */
  tanh(): Self {
    return this.compute("tanh");
  }

  /** `1 / (1 + exp(-this))`. */
  sigmoid(): Self {
    return this.compute("sigmoid");
  }

  /** The error function. */
  erf(): Self {
    return this.compute("erf");
  }

  /** This where it is positive, and 0 elsewhere. */
  relu(): Self {
    return this.compute("relu");
  }

  /** The Gaussian error linear unit, in its exact (erf) form. */
  gelu(): Self {
    return this.compute("gelu");
  }

  /** The smaller of the two, or NaN if either is. */
  minimum(other: Self | number): Self {
    return this.compute("minimum", other);
  }

  /** The larger of the two, or NaN if either is. */
  maximum(other: Self | number): Self {
    return this.compute("maximum", other);
  }

  /** Held between two bounds. A bound that is `null` or left out does not apply. */
  clamp(low?: Self | number | null, high?: Self | number | null): Self {
    if (low != null) return high != null ? this.compute("clamp", low, high) : this.compute("clampBelow", low);
    if (high != null) return this.compute("clampAbove", high);
    throw new OssicleError("INVALID_ARGUMENT", "clamp needs a lower bound, an upper bound or both.");
  }

  /** Whether `this === other`. */
  eq(other: Self | number): Self {
    return this.compute("eq", other);
  }

  /** Whether `this !== other`. */
  ne(other: Self | number): Self {
    return this.compute("ne", other);
  }

  /** Whether `this < other`. */
  lt(other: Self | number): Self {
    return this.compute("lt", other);
  }

  /** Whether `this <= other`. */
  le(other: Self | number): Self {
    return this.compute("le", other);
  }

  /** Whether `this > other`. */
  gt(other: Self | number): Self {
    return this.compute("gt", other);
  }

  /** Whether `this >= other`. */
  ge(other: Self | number): Self {
    return this.compute("ge", other);
  }

  /** `this ? whenTrue : whenFalse`, where anything but 0 is true. */
  select(whenTrue: Self | number, whenFalse: Self | number): Self {
    return this.compute("where", whenTrue, whenFalse);
  }
}
