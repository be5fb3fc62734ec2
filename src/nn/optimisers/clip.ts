import { invalidArgument } from "../../core/errors.js";
import { sumOfSquares } from "../../ops/reduce/reduce.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";

/**
 * Scales the parameters' gradients down, if needed, so that together their norm is at most `maxNorm`. Gives the norm
 * from before.
 *
 * @example
 * const x = zeros([2], { requiresGrad: true });
 * x.backward(tensor([3, 4]));
 * clipGradNorm([x], 1); // 5
 * x.grad; // [0.6, 0.8]
 */
export function clipGradNorm(parameters: Iterable<Tensor>, maxNorm: number): number {
  if (!(maxNorm >= 0)) throw invalidArgument("clipGradNorm: the largest norm", "at least 0", maxNorm);
  const distinct = [...new Set(parameters)];
  checkTensors("clipGradNorm", distinct);
  const grads = distinct.flatMap(({ grad }) => grad ?? []);
  const norm = Math.sqrt(grads.reduce((total, grad) => total + sumOfSquaresOf(grad), 0));
  const scale = maxNorm / (norm + 1e-6);
  if (scale < 1) for (const grad of grads) grad.mul_(scale);
  return norm;
}

function sumOfSquaresOf(x: Tensor): number {
  return scope(() => apply(sumOfSquares, [x], undefined)[0].item());
}
