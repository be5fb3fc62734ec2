import { Elementwise } from "./elementwise.js";
import { invalidArgument, OssicleError } from "./errors.js";
import { FUNCTIONS, type FunctionName, type ScalarFunction } from "./functions.js";

type Term =
  | { readonly kind: "input"; readonly index: number }
  | { readonly kind: "constant"; readonly value: number }
  | { readonly kind: "call"; readonly callee: ScalarFunction; readonly operands: readonly Expr[] };

/**
 * A traced value, which stands for every element at once inside `map`, `fuse` and `reduce`.
 *
 * @example
 * tensor([1, 2]).map((value) => value.mul(2).sub(1)); // [1, 3]
 */
export class Expr extends Elementwise<Expr> {
  /** @internal */
  readonly term: Term;

  private constructor(term: Term) {
    super();
    this.term = term;
  }

  /** @internal */
  static input(index: number): Expr {
    return new Expr({ kind: "input", index });
  }

  /** @internal */
  static from(value: Expr | number): Expr {
    if (value instanceof Expr) return value;
    if (typeof value === "number") return new Expr({ kind: "constant", value });
    throw invalidArgument("A value in a traced function", "a number or come from the function's arguments", value);
  }

  /** @internal */
  static of(name: FunctionName, operands: readonly (Expr | number)[]): Expr {
    return new Expr({ kind: "call", callee: FUNCTIONS[name], operands: operands.map(Expr.from) });
  }

  protected override compute(name: FunctionName, ...others: (Expr | number)[]): Expr {
    return Expr.of(name, [this, ...others]);
  }

  /** @hidden */
  [Symbol.toPrimitive](): never {
    throw new OssicleError(
      "INVALID_ARGUMENT",
      "A traced value stands for every element at once, so it is not a number. Use its methods: v.mul(2), not v * 2.",
    );
  }
}
