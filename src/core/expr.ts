import { Elementwise } from "./elementwise.js";
import { invalidArgument, OssicleError } from "./errors.js";
import { FUNCTIONS, type FunctionName, type ScalarFunction } from "./functions.js";

type Term =
  | { readonly kind: "input"; readonly index: number }
  | { readonly kind: "constant"; readonly value: number }
  | { readonly kind: "call"; readonly callee: ScalarFunction; readonly operands: readonly Expr[] };

/** A traced value: a node in the graph of an elementwise computation. */
export class Expr extends Elementwise<Expr> {
  private constructor(readonly term: Term) {
    super();
  }

  static input(index: number): Expr {
    return new Expr({ kind: "input", index });
  }

  static from(value: Expr | number): Expr {
    if (value instanceof Expr) return value;
    if (typeof value === "number") return new Expr({ kind: "constant", value });
    throw invalidArgument("A value in a traced function", "a number or come from the function's arguments", value);
  }

  static of(name: FunctionName, operands: readonly (Expr | number)[]): Expr {
    return new Expr({ kind: "call", callee: FUNCTIONS[name], operands: operands.map(Expr.from) });
  }

  protected override compute(name: FunctionName, ...others: (Expr | number)[]): Expr {
    return Expr.of(name, [this, ...others]);
  }

  [Symbol.toPrimitive](): never {
    throw new OssicleError(
      "INVALID_ARGUMENT",
      "A traced value stands for every element at once, so it is not a number. Use its methods: v.mul(2), not v * 2.",
    );
  }
}
