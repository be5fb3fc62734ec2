import {
  type AxisSlice,
  broadcastLayout,
  type Layout,
  pickAxes,
  reshape as reshapeLayout,
  slice as sliceLayout,
} from "../core/layout.js";
import type { Shape } from "../core/shape.js";
import type { ViewOp } from "./op.js";
import { padOp } from "./pad.js";

export const permute: ViewOp<readonly number[]> = {
  name: "permute",
  layout: pickAxes,
  gradient: { backward: ({ upstream: [g], attrs: axes }) => [g.permute(axes.map((_, axis) => axes.indexOf(axis)))] },
};

/** Only for a shape that the input's layout can take without a copy. */
export const reshape: ViewOp<Shape> = {
  name: "reshape",
  layout: (input, shape) => reshapeLayout(input, shape) as Layout,
  gradient: { backward: ({ upstream: [g], inputs: [input] }) => [g.reshape(input.shape)] },
};

export const expand: ViewOp<Shape> = {
  name: "expand",
  layout: broadcastLayout,
  gradient: { backward: ({ upstream: [g] }) => [g] },
};

export const slice: ViewOp<readonly AxisSlice[]> = {
  name: "slice",
  layout: sliceLayout,
  gradient: {
    backward: ({ upstream, inputs: [{ shape }], attrs: region, apply }) =>
      apply(padOp, upstream, { shape, region, value: 0 }),
  },
};
