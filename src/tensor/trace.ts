import { Expr } from "../core/expr.js";
import { Formula } from "../core/formula.js";
import { checkTensors } from "./handle.js";
import type { Tensor } from "./tensor.js";

/** An elementwise function, written with the methods of traced values. */
export type Traceable = (...values: Expr[]) => Expr | number;

export interface Traced {
  readonly inputs: readonly Tensor[];
  readonly formula: Formula;
}

/** The tensors among `operands` become the formula's inputs, and the numbers its constants. */
export function trace(operation: string, operands: readonly (Tensor | number)[], compute: Traceable): Traced {
  const inputs = operands.filter((operand) => typeof operand !== "number");
  checkTensors(operation, inputs, "a tensor or a number");
  let nextInput = 0;
  const values = operands.map((operand) =>
    typeof operand === "number" ? Expr.from(operand) : Expr.input(nextInput++),
  );
  return { inputs, formula: new Formula(Expr.from(compute(...values))) };
}
