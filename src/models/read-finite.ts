import { OssicleError } from "../core/errors.js";
import type { Tensor } from "../tensor/tensor.js";

/** Reads a model's output, checks that it is finite, and disposes of it. */
export async function readFinite(output: Tensor): Promise<Float32Array> {
  using owned = output;
  const values = await owned.read();
  if (values.every(Number.isFinite)) return values as Float32Array;
  throw new OssicleError(
    "BAD_CHECKPOINT",
    "The model gave NaN or infinite scores, so its weights are damaged. Get them again.",
  );
}
