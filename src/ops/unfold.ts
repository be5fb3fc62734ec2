/** Sliding windows along an axis, and overlap-add. Each is the other's gradient. */

import { ADD } from "../core/formula.js";
import { narrow, spanOf, unfold as unfoldLayout, type Windows } from "../core/layout.js";
import { ceilDiv } from "../core/shape.js";
import { withLayout } from "../core/view.js";
import type { Tensor } from "../tensor/tensor.js";
import { fill, mapInto } from "./map/write.js";
import type { Op, ViewOp } from "./op.js";
import { overlapAddOnGpu } from "./unfold.gpu.js";

export const unfold: ViewOp<Windows> = {
  name: "unfold",
  layout: unfoldLayout,
  gradient: {
    backward: ({ upstream, inputs: [{ shape }], attrs, apply }) =>
      apply(overlapAddOp, upstream, { ...attrs, length: shape[attrs.axis] }),
  },
};

/** Takes what `unfold` gives for an axis of `length`. */
export const overlapAddOp: Op<Windows & { readonly length: number }> = {
  name: "overlapSum",

  infer: ([{ shape, dtype }], { axis, length }) => [{ shape: shape.slice(0, -1).with(axis, length), dtype }],

  cpu([input], [output], attrs) {
    const { axis, size, hop, dilation = 1 } = attrs;
    fill(output, 0);
    const windows = unfoldLayout(output.layout, attrs);
    // One pass must not write an element twice: it takes one whole window, or up to a hop of every window.
    const positions = ceilDiv(hop, dilation);
    const byWindow = windows.shape[axis] < ceilDiv(size, positions);
    const [splitAxis, step] = byWindow ? [axis, 1] : [windows.shape.length - 1, positions];
    for (let start = 0; start < windows.shape[splitAxis]; start += step) {
      const count = Math.min(step, windows.shape[splitAxis] - start);
      const totals = withLayout(output, narrow(windows, splitAxis, start, count));
      mapInto(totals, [totals, withLayout(input, narrow(input.layout, splitAxis, start, count))], ADD);
    }
  },

  gpu: ([input], [output], attrs) => overlapAddOnGpu(output, input, attrs),

  gradient: { backward: ({ upstream: [g], attrs }) => [windowsOf(g, attrs)] },
};

/** The `unfold` method, with dilation. */
export function windowsOf(x: Tensor, { axis, size, hop, dilation = 1 }: Windows): Tensor {
  using spans = x.unfold(axis, spanOf(size, dilation), hop);
  return spans.slice(...x.shape.map(() => null), [null, null, dilation]);
}
