import { isFloat } from "../../core/dtype.js";
import type { Op } from "../op.js";
import { cumsumInto } from "./cumsum.cpu.js";
import { cumsumOnGpu } from "./cumsum.gpu.js";

export const cumsum: Op<{ axis: number }> = {
  name: "cumsum",
  infer: ([{ shape, dtype }]) => [{ shape, dtype: isFloat(dtype) ? dtype : "int32" }],
  cpu: ([input], [output], { axis }) => cumsumInto(output, input, axis),
  gpu: ([input], [output], { axis }) => cumsumOnGpu(output, input, axis),
  gradient: { backward: ({ upstream: [g], attrs: { axis } }) => [g.flip(axis).cumsum(axis).flip(axis)] },
};
