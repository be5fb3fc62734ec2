import { DTYPES, type DType, isFloat, promote, workingFloat } from "../../core/dtype.js";
import { ADD, Formula } from "../../core/formula.js";
import { allAxes, formatShape, product, type Shape, shapeError } from "../../core/shape.js";
import { repeated, type View } from "../../core/view.js";
import { evaluateInto, map } from "../map/map.js";
import { fill, temporaryOnDeviceOf } from "../map/write.js";
import { type Op, onBothDevices } from "../op.js";
import { checkTotals, mayOverflow } from "../overflow.js";
import { rankOnGpu } from "../rank/rank.gpu.js";
import { findExtremeInto } from "./find-extreme.cpu.js";
import { reduceOnCpu } from "./reduce.cpu.js";
import { reduceOnGpu } from "./reduce.gpu.js";
import type { Rule } from "./rule.js";

export interface ReduceAttrs {
  /** Distinct, and none negative. */
  readonly axes: readonly number[];
  readonly keepDims: boolean;
}

/** Towards the largest value, or the smallest. */
const EXTREMES = {
  max: { sign: 1, combine: Formula.trace(2, (a, b) => a.maximum(b)) },
  min: { sign: -1, combine: Formula.trace(2, (a, b) => a.minimum(b)) },
} as const;

const SQUARE = Formula.trace(1, (x) => x.mul(x));
const MULTIPLY = Formula.trace(2, (a, b) => a.mul(b));

export const sum: Op<ReduceAttrs> = {
  name: "sum",
  infer: ([{ shape, dtype }], attrs) => [{ shape: reduced(shape, attrs), dtype: isFloat(dtype) ? dtype : "int32" }],
  ...onBothDevices(([input], [output], { axes }) => {
    const addInto = (totals: View): void => reduceInto(totals, input, axes, { combine: ADD, identity: 0 });
    addInto(output);
    if (mayOverflow(input.dtype, product(axes.map((axis) => input.layout.shape[axis]))))
      checkTotals("sum", output, addInto);
  }),
  gradient: {
    backward: ({ upstream: [g], inputs: [{ shape }], attrs }) => [g.reshape(withOnes(shape, attrs)).expand(shape)],
  },
};

/** Over all axes, in one pass. */
export const sumOfSquares: Op<undefined> = {
  name: "sumOfSquares",
  infer: ([{ dtype }]) => [{ shape: [], dtype: workingFloat(dtype) }],
  ...onBothDevices(([input], [output]) =>
    reduceInto(output, input, allAxes(input.layout.shape.length), { combine: ADD, identity: 0, term: SQUARE }),
  ),
};

export const prod: Op<ReduceAttrs> = {
  name: "prod",
  infer: sum.infer,
  ...onBothDevices(([input], [output], { axes }) => {
    const multiplyInto = (totals: View): void => reduceInto(totals, input, axes, { combine: MULTIPLY, identity: 1 });
    multiplyInto(output);
    if (!isFloat(input.dtype)) checkTotals("prod", output, multiplyInto);
  }),
  gradient: {
    saves: () => [0],
    backward({ upstream: [g], saved: [x], attrs }) {
      // Each partial derivative is the product of the other values, which dividing cannot give for a zero.
      const isZero = x.eq(0);
      const factors = isZero.select(1, x);
      const otherZeros = isZero.sum(attrs.axes, { keepDims: true }).sub(isZero);
      const others = otherZeros.select(0, factors.prod(attrs.axes, { keepDims: true }).div(factors));
      return [others.mul(g.reshape(withOnes(x.shape, attrs)))];
    },
  },
};

/** The user's own function. `epilogue` brings in the initial value. */
export const custom: Op<ReduceAttrs & { combine: Formula; initial: number; epilogue: Formula }> = {
  name: "reduce",
  infer([input], attrs) {
    const [{ dtype }] = map.infer([input], { formula: attrs.epilogue });
    return [{ shape: reduced(input.shape, attrs), dtype }];
  },
  ...onBothDevices(([input], [output], { axes, combine, initial, epilogue }) => {
    if (product(input.layout.shape) === 0) return fill(output, initial);
    const totals = temporaryOnDeviceOf(
      output,
      DTYPES[promote(input.dtype, output.dtype)].computesIn,
      output.layout.shape,
    );
    reduceInto(totals, input, axes, { combine });
    evaluateInto(output, [totals], epilogue);
  }),
};

export const [max, min] = [extreme("max"), extreme("min")];
export const [argmax, argmin] = [argExtreme("max"), argExtreme("min")];

/** Values that tie share the gradient evenly. Nothing equals a NaN, so that makes all of it NaN. */
function extreme(name: keyof typeof EXTREMES): Op<ReduceAttrs> {
  const { sign, combine } = EXTREMES[name];
  return {
    name,
    infer: ([{ shape, dtype }], attrs) => [{ shape: reduced(checkNotEmpty(name, shape, attrs), attrs), dtype }],
    ...onBothDevices(([input], [output], { axes }) =>
      reduceInto(output, input, axes, { combine, identity: identityFor(sign, input.dtype) }),
    ),
    gradient: {
      saves: () => [0, 1],
      backward({ upstream: [g], saved: [x, result], attrs }) {
        const shape = withOnes(x.shape, attrs);
        const winners = x.eq(result.reshape(shape));
        return [winners.mul(g.reshape(shape)).div(winners.sum(attrs.axes, { keepDims: true }))];
      },
    },
  };
}

/** Over one axis. The first of equal values wins, and NaN wins over all. */
function argExtreme(kind: keyof typeof EXTREMES): Op<ReduceAttrs> {
  const name = `arg${kind}`;
  return {
    name,
    infer: ([{ shape }], attrs) => [{ shape: reduced(checkNotEmpty(name, shape, attrs), attrs), dtype: "int32" }],
    cpu: ([input], [output], { axes: [axis] }) =>
      findExtremeInto(output, input, axis, kind, identityFor(EXTREMES[kind].sign, input.dtype)),
    gpu([input], [output], { axes: [axis], keepDims }) {
      const best = keepDims ? output : repeated(output, axis);
      rankOnGpu(best, input, { axis, k: 1, largest: kind === "max", nanIsBest: true });
    },
  };
}

function reduceInto(output: View, input: View, axes: readonly number[], rule: Rule): void {
  (output.storage.device === "cpu" ? reduceOnCpu : reduceOnGpu)(output, input, axes, rule);
}

/** The identity of max (`sign` 1) or min. */
function identityFor(sign: 1 | -1, dtype: DType): number {
  if (isFloat(dtype)) return -sign * Infinity;
  return sign > 0 ? -(2 ** 31) : 2 ** 31 - 1;
}

function withOnes(shape: Shape, { axes }: ReduceAttrs): Shape {
  return shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
}

export function reduced(shape: Shape, attrs: ReduceAttrs): Shape {
  return attrs.keepDims ? withOnes(shape, attrs) : shape.filter((_, axis) => !attrs.axes.includes(axis));
}

function checkNotEmpty(operation: string, shape: Shape, { axes }: ReduceAttrs): Shape {
  if (axes.every((axis) => shape[axis] > 0)) return shape;
  throw shapeError(operation, `needs at least one value, but got an empty axis in shape ${formatShape(shape)}`);
}
