import { invalidArgument } from "../core/errors.js";
import type { Shape } from "../core/shape.js";
import { tensor } from "../tensor/create.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";

/**
 * 16-bit samples as a float32 tensor, divided by 32768.
 *
 * @example
 * fromPcm16(Int16Array.of(16_384, -32_768), [-1, 2]); // [[0.5, -1]]
 */
export function fromPcm16(pcm: Int16Array, shape?: Shape): Tensor {
  if (!(pcm instanceof Int16Array)) throw invalidArgument("fromPcm16: the samples", "an Int16Array", pcm);
  return scope(() => tensor(new Float32Array(pcm), { shape }).mul(2 ** -15));
}
