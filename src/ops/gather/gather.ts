/** Reading elements by index, and adding to them by index. Each is the other's gradient. */

import { OssicleError } from "../../core/errors.js";
import { Formula } from "../../core/formula.js";
import { formatShape, type Shape, shapeError } from "../../core/shape.js";
import type { Spec } from "../../core/storage.js";
import type { Tensor } from "../../tensor/tensor.js";
import { map } from "../map/map.js";
import type { Apply, Op } from "../op.js";
import { padOp } from "../pad.js";
import { checkIndices, gatherInto, scatterAddInto } from "./gather.cpu.js";
import { gatherOnGpu, scatterAddOnGpu } from "./gather.gpu.js";

interface IndexAttrs {
  /** The method that the user called, for messages. */
  readonly name: string;
  readonly axis: number;
}

const ZERO = Formula.constant(0);

/** Takes the source and the indices. */
export const gather: Op<IndexAttrs> = {
  name: "gather",

  infer([source, indices], attrs) {
    checkIndexSpec(source.shape, indices, attrs);
    return [{ shape: indices.shape, dtype: source.dtype }];
  },

  cpu([source, indices], [output], { name, axis }) {
    checkIndices(name, indices, source.layout.shape[axis]);
    gatherInto(output, source, indices, axis);
  },

  gpu: ([source, indices], [output], { name, axis }) => gatherOnGpu(name, output, source, indices, axis),

  gradient: {
    saves: () => [1],
    backward: ({ upstream: [g], saved: [, indices], inputs: [{ shape }], attrs, apply }) => [
      scatterIntoZeros(shape, attrs.axis, indices, g, apply),
    ],
  },
};

/** Takes the tensor to start from, the indices and the values. As in PyTorch, values without an index are left out. */
export const scatterAdd: Op<IndexAttrs> = {
  name: "scatterAdd",

  infer([base, indices, values], attrs) {
    checkIndexSpec(base.shape, indices, attrs);
    if (!fitsWithin(indices.shape, values.shape)) {
      const shapes = `${formatShape(indices.shape)} need values of that shape, not ${formatShape(values.shape)}`;
      throw shapeError(attrs.name, `indices of shape ${shapes}`);
    }
    if (values.dtype !== base.dtype) {
      throw new OssicleError("DTYPE_MISMATCH", `scatterAdd: cannot add ${values.dtype} to ${base.dtype}. Use cast().`);
    }
    return [{ shape: base.shape, dtype: base.dtype }];
  },

  cpu([base, indices, values], [output], { name, axis }) {
    checkIndices(name, indices, base.layout.shape[axis]);
    scatterAddInto(output, base, indices, values, axis);
  },

  gpu: ([base, indices, values], [output], { name, axis }) =>
    scatterAddOnGpu(name, output, base, indices, values, axis),

  gradient: {
    saves: (needed) => (needed[2] ? [1] : []),
    backward({ upstream: [g], saved: [, indices], inputs: [, , { shape }], needed, attrs, apply }) {
      if (!needed[2]) return [g];
      const region = indices.shape.map((size) => [0, size] as const);
      return [g, undefined, ...apply(padOp, [g.gather(attrs.axis, indices)], { shape, region, value: 0 })];
    },
  },
};

export function scatterIntoZeros(shape: Shape, axis: number, indices: Tensor, values: Tensor, apply: Apply): Tensor {
  const [zero] = apply(map, [], { formula: ZERO, dtype: values.dtype }, values.device);
  return zero.expand(shape).scatterAdd(axis, indices, values);
}

function checkIndexSpec(shape: Shape, indices: Spec, { name, axis }: IndexAttrs): void {
  if (indices.dtype !== "int32") {
    const remedy = 'Make them with { dtype: "int32" }, or use cast()';
    throw new OssicleError("DTYPE_MISMATCH", `${name}: indices must be int32, but got ${indices.dtype}. ${remedy}.`);
  }
  if (!fitsWithin(indices.shape, shape.with(axis, Infinity))) {
    const shapes = `${formatShape(indices.shape)} do not fit shape ${formatShape(shape)}`;
    throw shapeError(name, `indices of shape ${shapes}: they need its rank, and may be longer only in axis ${axis}`);
  }
}

function fitsWithin(inner: Shape, outer: Shape): boolean {
  return inner.length === outer.length && inner.every((size, axis) => size <= outer[axis]);
}
