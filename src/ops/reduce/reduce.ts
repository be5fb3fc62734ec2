import { type DType, isFloat } from "../../core/dtype.js";
import { ADD, Formula } from "../../core/formula.js";
import { formatShape, type Shape, shapeError } from "../../core/shape.js";
import type { Op } from "../op.js";
import { argmaxInto } from "./argmax.cpu.js";
import { reduceInto } from "./reduce.cpu.js";

export interface ReduceAttrs {
  /** Distinct, and none negative. */
  readonly axes: readonly number[];
  readonly keepDims: boolean;
}

const MAXIMUM = Formula.trace(2, (a, b) => a.maximum(b));

export const sum: Op<ReduceAttrs> = {
  name: "sum",
  infer: ([{ shape, dtype }], attrs) => [{ shape: reduced(shape, attrs), dtype: isFloat(dtype) ? dtype : "int32" }],
  cpu: ([input], [output], { axes }) => reduceInto(output, input, axes, ADD, 0),
  gradient: {
    backward: ({ upstream: [g], inputs: [{ shape }], attrs }) => [g.reshape(withOnes(shape, attrs)).expand(shape)],
  },
};

export const max: Op<ReduceAttrs> = {
  name: "max",
  infer: ([{ shape, dtype }], attrs) => [{ shape: reduced(checkNotEmpty("max", shape, attrs), attrs), dtype }],
  cpu: ([input], [output], { axes }) => reduceInto(output, input, axes, MAXIMUM, lowest(input.dtype)),
  gradient: {
    saves: () => [0, 1],
    backward({ upstream: [g], saved: [x, largest], attrs }) {
      const shape = withOnes(x.shape, attrs);
      const winners = x.eq(largest.reshape(shape));
      return [winners.select(g.reshape(shape).div(winners.sum(attrs.axes, { keepDims: true })), 0)];
    },
  },
};

/** Over one axis. The first of equal values wins, and NaN is the largest. */
export const argmax: Op<ReduceAttrs> = {
  name: "argmax",
  infer: ([{ shape }], attrs) => [{ shape: reduced(checkNotEmpty("argmax", shape, attrs), attrs), dtype: "int32" }],
  cpu: ([input], [output], { axes: [axis] }) => argmaxInto(output, input, axis, lowest(input.dtype)),
};

const lowest = (dtype: DType): number => (isFloat(dtype) ? -Infinity : -(2 ** 31));

function withOnes(shape: Shape, { axes }: ReduceAttrs): Shape {
  return shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
}

function reduced(shape: Shape, attrs: ReduceAttrs): Shape {
  return attrs.keepDims ? withOnes(shape, attrs) : shape.filter((_, axis) => !attrs.axes.includes(axis));
}

function checkNotEmpty(operation: string, shape: Shape, { axes }: ReduceAttrs): Shape {
  if (axes.every((axis) => shape[axis] > 0)) return shape;
  throw shapeError(operation, `needs at least one value, but got an empty axis in shape ${formatShape(shape)}`);
}
