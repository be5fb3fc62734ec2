import { type AxisSlice, slice } from "../core/layout.js";
import type { Shape } from "../core/shape.js";
import { withLayout } from "../core/view.js";
import { copyInto, fill } from "./map/write.js";
import { type Op, onBothDevices } from "./op.js";

interface PadAttrs {
  readonly shape: Shape;
  /** The slice of the result that holds the input. */
  readonly region: readonly AxisSlice[];
  readonly value: number;
}

/** The inverse of slicing: places the input in a larger tensor. */
export const padOp: Op<PadAttrs> = {
  name: "pad",
  infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
  ...onBothDevices(([input], [output], { region, value }) => {
    fill(output, value);
    copyInto(withLayout(output, slice(output.layout, region)), input);
  }),
  gradient: { backward: ({ upstream: [g], attrs }) => [g.slice(...attrs.region)] },
};
