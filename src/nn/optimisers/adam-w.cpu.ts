import type { ComputeType } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Grid, grid, scalar } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { blockOfTask, eachVector, type Int, repeat, type Vector } from "../../cpu/wasm/index.js";
import { tile } from "../../ops/map/tiling.js";

export interface AdamWStep {
  readonly betas: readonly number[];
  readonly eps: number;
  readonly learningRate: number;
  readonly weightDecay: number;
  /** How often the parameter has been updated, this time included. */
  readonly count: number;
}

/** The step is bound by memory, so it goes through the four arrays once. */
const adamWKernel = kernel<{ arrays: Grid[]; factors: Vector[]; tasks: Int[]; plane: Int[]; block: Int[] }>(
  ({ arrays, factors, tasks, plane, block }, task) => {
    const [keep, gain, keepOfSquare, gainOfSquare, rootScale, eps, decay, rate] = factors;
    const { outer, corner, extent } = blockOfTask(task, tasks, plane, block);
    repeat(extent[0], (row) => {
      const [parameter, grad, mean, meanSquare] = arrays.map((array) =>
        array
          .sub(...outer)
          .from(...corner)
          .row(row),
      );
      eachVector(eps.type, extent[1], (lanes) => {
        const g = lanes.load(grad);
        const first = lanes.load(mean).mul(keep).add(g.mul(gain));
        const second = lanes.load(meanSquare).mul(keepOfSquare).add(g.square().mul(gainOfSquare));
        const direction = first.div(second.sqrt().mul(rootScale).add(eps));
        lanes.store(parameter, lanes.load(parameter).mul(decay).sub(direction.mul(rate)));
        lanes.store(mean, first);
        lanes.store(meanSquare, second);
      });
    });
  },
);

/** `arrays` are the parameter, its gradient, and the running means of that and of its square. */
export function adamWInto(arrays: readonly View[], { betas, eps, learningRate, weightDecay, count }: AdamWStep): void {
  const size = product(arrays[0].layout.shape);
  if (size === 0) return;
  // The means start at 0, so early on they hold only this share of their true size.
  const shares = betas.map((beta) => 1 - beta ** count);
  const factors = [
    ...betas.flatMap((beta) => [beta, 1 - beta]),
    1 / Math.sqrt(shares[1]),
    eps,
    1 - learningRate * weightDecay,
    learningRate / shares[0],
  ].map((factor) => scalar(arrays[2].dtype as ComputeType, factor));
  const { views, tasks, plane, block } = tile(arrays);
  adamWKernel(
    { arrays: views.map((view) => grid(view)), factors, tasks, plane, block },
    { tasks: product(tasks), work: 8 * size },
  );
}
