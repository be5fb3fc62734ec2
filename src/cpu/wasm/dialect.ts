import type { ComputeType } from "../../core/dtype.js";
import type { Dialect } from "../../core/formula.js";
import { erf, exp, log, sigmoid, tanh } from "./math.js";
import { pow } from "./power.js";
import { cos, sin } from "./trigonometry.js";
import { Vector } from "./vector.js";

const primitives: Dialect<Vector>["primitives"] = {
  add: (a, b) => a.add(b),
  sub: (a, b) => a.sub(b),
  mul: (a, b) => a.mul(b),
  div: (a, b) => a.div(b),
  pow,
  neg: (x) => x.neg(),
  reciprocal: (x) => x.like(1).div(x),
  floor: (x) => x.floor(),
  round: (x) => x.round(),
  abs: (x) => x.abs(),
  sqrt: (x) => x.sqrt(),
  exp,
  log,
  sin,
  cos,
  tanh,
  sigmoid,
  erf,
  minimum: (a, b) => a.min(b),
  maximum: (a, b) => a.max(b),
  eq: (a, b) => a.eq(b).and(1),
  lt: (a, b) => a.lt(b).and(1),
  le: (a, b) => a.le(b).and(1),
  where: (condition, whenTrue, whenFalse) => condition.eq(0).select(whenFalse, whenTrue),
};

/** Emits formulas as wasm SIMD. */
export function simdDialect(type: ComputeType): Dialect<Vector> {
  return { literal: (value) => Vector.splat(type, value), primitives };
}
