import type { Expr } from "./expr.js";

/** The functions that each device implements itself. All others are written in terms of these. */
export type Primitive =
  | "add"
  | "sub"
  | "mul"
  | "div"
  | "pow"
  | "neg"
  | "reciprocal"
  | "abs"
  | "floor"
  | "round"
  | "sqrt"
  | "exp"
  | "log"
  | "sin"
  | "cos"
  | "tanh"
  | "sigmoid"
  | "erf"
  | "minimum"
  | "maximum"
  | "eq"
  | "lt"
  | "le"
  | "where";

/** One elementwise function with its gradient, for every device. */
export interface ScalarFunction {
  readonly name: string;
  /** "float" turns integer operands into float32, and "bool" gives a truth value. The default keeps the dtype. */
  readonly result?: "float" | "bool";
  /** The definition, absent for a primitive. */
  value?(...operands: Expr[]): Expr;
  /** Each operand's gradient, given the gradient `g` of the result `y`. Absent where it is always zero. */
  gradients?(g: Expr, y: Expr, ...operands: Expr[]): (Expr | undefined)[];
}

type Row = Omit<ScalarFunction, "name">;

const NORMAL_DENSITY_AT_ZERO = 1 / Math.sqrt(2 * Math.PI);
const gaussian = (x: Expr, rate: number): Expr => x.mul(x).mul(-rate).exp();
const normalCdf = (x: Expr): Expr => x.mul(Math.SQRT1_2).erf().mul(0.5).add(0.5);
/** PyTorch splits the gradient evenly between operands that tie. */
const splitOnTies = (g: Expr, loses: Expr, ties: Expr): Expr => loses.select(0, ties.select(g.mul(0.5), g));

/** Where one factor is 0 and another infinite, these follow PyTorch. */
const powerGradients = (g: Expr, y: Expr, base: Expr, exponent: Expr): Expr[] => [
  exponent.eq(0).select(0, g.mul(exponent).mul(base.pow(exponent.sub(1)))),
  base.eq(0).logicalAnd(exponent.ge(0)).select(0, g.mul(y).mul(base.log())),
];

const rows = {
  add: { gradients: (g) => [g, g] },
  sub: { gradients: (g) => [g, g.neg()] },
  mul: { gradients: (g, _y, a, b) => [g.mul(b), g.mul(a)] },
  div: { result: "float", gradients: (g, y, _a, b) => [g.div(b), g.mul(y).div(b).neg()] },
  pow: { gradients: powerGradients },
  floatPow: { result: "float", value: (base, exponent) => base.pow(exponent), gradients: powerGradients },
  neg: { gradients: (g) => [g.neg()] },
  reciprocal: { result: "float", gradients: (g, y) => [g.mul(y).mul(y).neg()] },
  abs: { gradients: (g, _y, x) => [g.mul(x.sign())] },
  sign: { value: (x) => x.gt(0).sub(x.lt(0)) },
  floor: {},
  ceil: { value: (x) => x.neg().floor().neg() },
  round: {},
  rsqrt: {
    result: "float",
    value: (x) => x.sqrt().reciprocal(),
    gradients: (g, y) => [g.mul(y).mul(y).mul(y).mul(-0.5)],
  },
  sqrt: { result: "float", gradients: (g, y) => [g.div(y.mul(2))] },
  exp: { result: "float", gradients: (g, y) => [g.mul(y)] },
  log: { result: "float", gradients: (g, _y, x) => [g.div(x)] },
  sin: { result: "float", gradients: (g, _y, x) => [g.mul(x.cos())] },
  cos: { result: "float", gradients: (g, _y, x) => [g.mul(x.sin()).neg()] },
  tanh: { result: "float", gradients: (g, y) => [g.mul(y.mul(y).neg().add(1))] },
  erf: { result: "float", gradients: (g, _y, x) => [g.mul(gaussian(x, 1)).mul(2 / Math.sqrt(Math.PI))] },
  minimum: { gradients: (g, _y, a, b) => [splitOnTies(g, a.gt(b), a.eq(b)), splitOnTies(g, a.lt(b), a.eq(b))] },
  maximum: { gradients: (g, _y, a, b) => [splitOnTies(g, a.lt(b), a.eq(b)), splitOnTies(g, a.gt(b), a.eq(b))] },
  where: { gradients: (g, _y, condition) => [undefined, condition.select(g, 0), condition.select(0, g)] },
  eq: { result: "bool" },
  lt: { result: "bool" },
  le: { result: "bool" },
  ne: { result: "bool", value: (a, b) => a.eq(b).eq(0) },
  gt: { result: "bool", value: (a, b) => b.lt(a) },
  ge: { result: "bool", value: (a, b) => b.le(a) },
  isNaN: { result: "bool", value: (x) => x.ne(x) },
  logicalAnd: { result: "bool", value: (a, b) => a.select(b.ne(0), 0) },
  logicalOr: { result: "bool", value: (a, b) => a.select(1, b.ne(0)) },
  logicalNot: { result: "bool", value: (x) => x.eq(0) },
  silu: {
    result: "float",
    value: (x) => x.mul(x.sigmoid()),
    gradients(g, _y, x) {
      const gate = x.sigmoid();
      return [g.mul(gate).mul(x.sub(x.mul(gate)).add(1))];
    },
  },
  relu: { value: (x) => x.le(0).select(0, x), gradients: (g, _y, x) => [x.le(0).select(0, g)] },
  sigmoid: { result: "float", gradients: (g, y) => [g.mul(y).mul(y.neg().add(1))] },
  // Unlike in `maximum` and `minimum`, a value that meets its bound gets the whole gradient.
  clampBelow: {
    value: (x, low) => x.maximum(low),
    gradients: (g, _y, x, low) => [x.ge(low).select(g, 0), x.lt(low).select(g, 0)],
  },
  clampAbove: {
    value: (x, high) => x.minimum(high),
    gradients: (g, _y, x, high) => [x.le(high).select(g, 0), x.gt(high).select(g, 0)],
  },
  clamp: {
    value: (x, low, high) => x.maximum(low).minimum(high),
    gradients: (g, _y, x, low, high) => [
      x.ge(low).mul(x.le(high)).select(g, 0),
      x.lt(low).mul(low.lt(high)).select(g, 0),
      x.gt(high).maximum(high.lt(low)).select(g, 0),
    ],
  },
  gelu: {
    result: "float",
    value: (x) => x.mul(normalCdf(x)),
    gradients: (g, _y, x) => [g.mul(normalCdf(x).add(x.mul(gaussian(x, 0.5)).mul(NORMAL_DENSITY_AT_ZERO)))],
  },
} satisfies Record<Primitive, Row> & Record<string, Row>;

export type FunctionName = keyof typeof rows;

export const FUNCTIONS = Object.fromEntries(
  Object.entries(rows).map(([name, row]) => [name, { name, ...row }]),
) as Readonly<Record<FunctionName, ScalarFunction>>;
