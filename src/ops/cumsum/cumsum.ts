import { isFloat } from "../../core/dtype.js";
import type { View } from "../../core/view.js";
import { type Op, onBothDevices } from "../op.js";
import { checkTotals, mayOverflow } from "../overflow.js";
import { cumsumInto } from "./cumsum.cpu.js";
import { cumsumOnGpu } from "./cumsum.gpu.js";

export const cumsum: Op<{ axis: number }> = {
  name: "cumsum",
  infer: ([{ shape, dtype }]) => [{ shape, dtype: isFloat(dtype) ? dtype : "int32" }],
  ...onBothDevices(([input], [output], { axis }) => {
    const addInto = (totals: View): void =>
      (input.storage.device === "cpu" ? cumsumInto : cumsumOnGpu)(totals, input, axis);
    addInto(output);
    if (mayOverflow(input.dtype, input.layout.shape[axis])) checkTotals("cumsum", output, addInto);
  }),
  gradient: { backward: ({ upstream: [g], attrs: { axis } }) => [g.flip(axis).cumsum(axis).flip(axis)] },
};
