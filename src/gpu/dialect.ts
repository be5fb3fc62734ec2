/** Prints formulas as WGSL on float32. */
import { ERF_DENOMINATOR, ERF_NUMERATOR, ERF_RATIONAL_LIMIT } from "../core/coefficients.js";
import type { Dialect, Formula } from "../core/formula.js";

const PRIMITIVES: Dialect<string>["primitives"] = {
  add: (a, b) => `${a} + ${b}`,
  sub: (a, b) => `${a} - ${b}`,
  mul: (a, b) => `${a} * ${b}`,
  div: (a, b) => `${a} / ${b}`,
  pow: (a, b) => `power(${a}, ${b})`,
  reciprocal: (x) => `1 / ${x}`,
  floor: (x) => `floor(${x})`,
  round: (x) => `round(${x})`,
  neg: (x) => `-${x}`,
  abs: (x) => `abs(${x})`,
  sqrt: (x) => `sqrt(${x})`,
  exp: (x) => `exp(${x})`,
  log: (x) => `log(${x})`,
  sin: (x) => `sin(${x})`,
  cos: (x) => `cos(${x})`,
  // Some drivers divide two exponentials, which overflow.
  tanh: (x) => `tanh(clamp(${x}, -10, 10))`,
  erf: (x) => `erf(${x})`,
  minimum: (a, b) => `min(${a}, ${b})`,
  maximum: (a, b) => `max(${a}, ${b})`,
  eq: (a, b) => `f32(${a} == ${b})`,
  lt: (a, b) => `f32(${a} < ${b})`,
  le: (a, b) => `f32(${a} <= ${b})`,
  where: (condition, whenTrue, whenFalse) => `select(${whenFalse}, ${whenTrue}, ${condition} != 0)`,
};

const polynomial = (x: string, coefficients: readonly number[]): string =>
  coefficients.map(String).reduceRight((sum, coefficient) => `fma(${sum}, ${x}, ${coefficient})`);

/** The functions that WGSL lacks. */
export const WGSL_LIBRARY = /* wgsl */ `
  fn power(base: f32, exponent: f32) -> f32 {
    let isWhole = exponent == round(exponent);
    let magnitude = select(pow(select(base, abs(base), isWhole), exponent), 0, base == 0 && exponent > 0);
    return select(select(magnitude, -magnitude, base < 0 && abs(exponent % 2) == 1), 1, exponent == 0);
  }

  fn erf(x: f32) -> f32 {
    let held = clamp(x, -${ERF_RATIONAL_LIMIT}, ${ERF_RATIONAL_LIMIT});
    let square = held * held;
    let ratio = held * ${polynomial("square", ERF_NUMERATOR)} / ${polynomial("square", ERF_DENOMINATOR)};
    return select(clamp(ratio, -1, 1), sign(x), abs(x) >= ${ERF_RATIONAL_LIMIT});
  }`;

/** Statements that compute `formula`, and the name that holds its result. */
export function printFormula(
  formula: Formula,
  input: (index: number) => string,
  constant: (index: number) => string,
): { statements: string; result: string } {
  const lines: string[] = [];
  const named = (expression: string): string => `v${lines.push(`let v${lines.length} = ${expression};`) - 1}`;
  const primitives = Object.fromEntries(
    Object.entries(PRIMITIVES).map(([name, print]) => [name, (...operands: string[]) => named(print(...operands))]),
  ) as typeof PRIMITIVES;
  const result = formula.evaluate(
    { literal: (value) => `f32(${value})`, primitives },
    (index) => named(input(index)),
    formula.constants.map((_, index) => named(constant(index))),
  );
  return { statements: lines.join("\n"), result };
}
