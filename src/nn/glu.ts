import { formatShape, resolveAxis, shapeError } from "../core/shape.js";
import { fuse } from "../tensor/combine.js";
import { checkTensors } from "../tensor/handle.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";

const gated = fuse((value, gate) => value.mul(gate.sigmoid()));

/**
 * The gated linear unit: the first half of an axis times the sigmoid of its second half.
 *
 * @example
 * glu(tensor([4, 6, 0, 0])); // [2, 3]
 */
export function glu(x: Tensor, axis = -1): Tensor {
  checkTensors("glu", [x]);
  const half = x.shape[resolveAxis("glu", axis, x.ndim)] / 2;
  if (!Number.isInteger(half)) throw shapeError("glu", `axis ${axis} of ${formatShape(x.shape)} has an odd length`);
  return scope(() => gated(x.narrow(axis, 0, half), x.narrow(axis, half, half)));
}
