/** Sliding windows along an axis, and their sum back onto it. Each is the other's gradient. */
import { ADD } from "../core/formula.js";
import { narrow, unfold as unfoldLayout } from "../core/layout.js";
import { ceilDiv } from "../core/shape.js";
import { relaid } from "../core/view.js";
import { fill, mapInto } from "./map/map.cpu.js";
import type { Op, ViewOp } from "./op.js";

interface Windows {
  readonly axis: number;
  readonly size: number;
  readonly hop: number;
}

export const unfold: ViewOp<Windows> = {
  name: "unfold",
  layout: (input, { axis, size, hop }) => unfoldLayout(input, axis, size, hop),
  gradient: {
    backward: ({ upstream, inputs: [{ shape }], attrs, apply }) =>
      apply(overlapSum, upstream, { ...attrs, length: shape[attrs.axis] }),
  },
};

/** Takes what `unfold` gives for an axis of `length`. */
export const overlapSum: Op<Windows & { readonly length: number }> = {
  name: "overlapSum",

  infer: ([{ shape, dtype }], { axis, length }) => [{ shape: shape.slice(0, -1).with(axis, length), dtype }],

  cpu([input], [output], { axis, size, hop }) {
    fill(output, 0);
    const windows = unfoldLayout(output.layout, axis, size, hop);
    // One pass must not write a place twice: it takes one whole window, or `hop` positions of every window.
    const byWindow = windows.shape[axis] < ceilDiv(size, hop);
    const [splitAxis, step] = byWindow ? [axis, 1] : [windows.shape.length - 1, hop];
    for (let start = 0; start < windows.shape[splitAxis]; start += step) {
      const count = Math.min(step, windows.shape[splitAxis] - start);
      const totals = relaid(output, narrow(windows, splitAxis, start, count));
      mapInto(totals, [totals, relaid(input, narrow(input.layout, splitAxis, start, count))], ADD);
    }
  },

  gradient: { backward: ({ upstream: [g], attrs: { axis, size, hop } }) => [g.unfold(axis, size, hop)] },
};
