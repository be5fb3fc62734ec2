import { checkInteger } from "../core/checks.js";
import { workingFloat } from "../core/dtype.js";
import { formatShape, shapeError } from "../core/shape.js";
import { sharedFloatType } from "../ops/op.js";
import { fuse } from "../tensor/combine.js";
import { tensor } from "../tensor/create.js";
import { checkTensors } from "../tensor/handle.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";

/** A neighbour that has no weight must not pass on an infinity, as log features have, as NaN. */
const lerp = fuse((before, after, fraction) =>
  fraction.eq(0).select(before, before.mul(fraction.neg().add(1)).add(after.mul(fraction))),
);

/**
 * Linear interpolation of the last axis to `length`, as PyTorch's with `align_corners=False`. It is for features:
 * audio would alias, and needs `resample`.
 *
 * @example
 * interpolate(tensor([0, 4]), 4); // [0, 1, 3, 4]
 */
export function interpolate(x: Tensor, length: number): Tensor {
  checkTensors("interpolate", [x]);
  checkInteger("interpolate: the length", length, 0);
  const dtype = sharedFloatType("interpolate", [x]);
  const count = x.shape.at(-1);
  if (!count) throw shapeError("interpolate", `needs a last axis with values, but got shape ${formatShape(x.shape)}`);
  const positions = Float64Array.from({ length }, (_, index) =>
    Math.min(Math.max(((index + 0.5) * count) / length - 0.5, 0), count - 1),
  );
  const { device } = x;
  return scope(() => {
    const [before, after] = [Math.floor, Math.ceil].map((round) =>
      x.indexSelect(-1, tensor(Int32Array.from(positions, round), { device })),
    );
    return lerp(
      before,
      after,
      tensor(
        positions.map((position) => position % 1),
        { dtype: workingFloat(dtype), device },
      ),
    ).cast(dtype);
  });
}
