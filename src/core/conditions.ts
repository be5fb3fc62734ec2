import type { FunctionName } from "./functions.js";

/** The elementwise methods that give or take truth values. */
export abstract class Conditions<Self> {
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
