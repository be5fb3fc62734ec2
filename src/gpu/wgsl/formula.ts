/** Emits formulas as WGSL. */
import type { Dialect, Formula } from "../../core/formula.js";
import { allAxes } from "../../core/shape.js";
import { type Argument, type WgslType, wordOf } from "../argument.js";

type Primitives = Dialect<string>["primitives"];

const ON_FLOATS: Primitives = {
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
  exp: (x) => `exponential(${x})`,
  log: (x) => `logarithm(${x})`,
  sin: (x) => `sine(${x})`,
  cos: (x) => `cosine(${x})`,
  tanh: (x) => `hyperbolicTangent(${x})`,
  sigmoid: (x) => `sigmoid(${x})`,
  erf: (x) => `erf(${x})`,
  minimum: (a, b) => `minimum(${a}, ${b})`,
  maximum: (a, b) => `maximum(${a}, ${b})`,
  eq: (a, b) => `f32(isEqual(${a}, ${b}))`,
  lt: (a, b) => `f32(isLess(${a}, ${b}))`,
  le: (a, b) => `f32(isLess(${a}, ${b}) || isEqual(${a}, ${b}))`,
  where: (condition, whenTrue, whenFalse) => `select(${whenTrue}, ${whenFalse}, isZero(${condition}))`,
};

/** A formula that needs floats never runs on integers. */
const ON_INTEGERS: Primitives = {
  ...ON_FLOATS,
  pow: (a, b) => `integerPower(${a}, ${b})`,
  floor: (x) => x,
  round: (x) => x,
  minimum: (a, b) => `min(${a}, ${b})`,
  maximum: (a, b) => `max(${a}, ${b})`,
  eq: (a, b) => `i32(${a} == ${b})`,
  lt: (a, b) => `i32(${a} < ${b})`,
  le: (a, b) => `i32(${a} <= ${b})`,
  where: (condition, whenTrue, whenFalse) => `select(${whenTrue}, ${whenFalse}, ${condition} == 0)`,
};

/** In a kernel, `name` is a function of the formula's `inputs`, in that order. */
export function wgslFunction(formula: Formula, type: WgslType, inputs: number | readonly number[]): Argument {
  const parameters = (typeof inputs === "number" ? allAxes(inputs) : inputs).map((index) => `input${index}: ${type}`);
  return {
    key: `${parameters} ${type} ${formula.key}`,
    words: formula.constants.map((value) => wordOf(type, value)),
    declare(name, { word }) {
      const lines: string[] = [];
      const named = (expression: string): string => `v${lines.push(`let v${lines.length} = ${expression};`) - 1}`;
      const primitives = Object.entries(type === "f32" ? ON_FLOATS : ON_INTEGERS).map(([primitive, print]) => [
        primitive,
        (...operands: string[]) => named(print(...operands)),
      ]);
      const result = formula.evaluate(
        { literal: (value) => named(`${type}(${value})`), primitives: Object.fromEntries(primitives) },
        (index) => `input${index}`,
        formula.constants.map((_, index) => named(`bitcast<${type}>(${word(index)})`)),
      );
      return `fn ${name}(${parameters}) -> ${type} {\n${lines.join("\n")}\nreturn ${result};\n}`;
    },
  };
}
