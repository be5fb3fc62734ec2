import { invalidArgument } from "../../core/errors.js";
import { sumOfSquares } from "../../ops/reduce/reduce.js";
import { stack } from "../../tensor/combine.js";
import { zeros } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";

/**
 * Scales the parameters' gradients down, if needed, so that together their norm is at most `maxNorm`. Gives the norm
 * from before, as a tensor, so that the GPU is not waited for.
 *
 * @example
 * const x = zeros([2], { requiresGrad: true });
 * x.backward(tensor([3, 4]));
 * clipGradNorm([x], 1); // 5
 * x.grad; // [0.6, 0.8]
 */
export function clipGradNorm(parameters: Iterable<Tensor>, maxNorm: number): Tensor {
  if (!(maxNorm >= 0)) throw invalidArgument("clipGradNorm: the largest norm", "at least 0", maxNorm);
  const distinct = [...new Set(parameters)];
  checkTensors("clipGradNorm", distinct);
  const grads = distinct.flatMap(({ grad }) => grad ?? []);
  if (grads.length === 0) return zeros([], { device: distinct[0]?.device });
  const { device } = grads[0];
  return scope(() => {
    const squares = grads.map((grad) => apply(sumOfSquares, [grad], undefined)[0]);
    const norm = stack(squares).sum().sqrt();
    const scale = norm.map((value) => {
      const ratio = value.add(1e-6).reciprocal().mul(maxNorm);
      return ratio.lt(1).select(ratio, 1);
    });
    // On the CPU the scale can be read without waiting, and a scale of 1 skipped.
    const factor = device === "cpu" ? scale.item() : scale;
    if (factor !== 1) for (const grad of grads) grad.mul_(factor);
    return norm;
  });
}
