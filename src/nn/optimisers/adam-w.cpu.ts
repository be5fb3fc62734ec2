import type { ComputeType } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Grid, grid, scalar } from "../../cpu/arguments.js";
import { blockOfTask } from "../../cpu/blocks.js";
import { kernel } from "../../cpu/kernel.js";
import { eachVector, type Int, repeat, type Vector } from "../../cpu/wasm/index.js";
import { tile } from "../../ops/map/tiling.js";

/** The numbers of one step. The kernel takes them in this order. */
const FACTORS = ["beta1", "oneLessBeta1", "beta2", "oneLessBeta2", "rootScale", "eps", "decay", "rate"] as const;
export type AdamWFactors = Record<(typeof FACTORS)[number], number>;

/** The step is bound by memory, so it goes through the four arrays once. */
const adamWKernel = kernel<{ arrays: Grid[]; factors: Vector[]; tasks: Int[]; plane: Int[]; block: Int[] }>(
  ({ arrays, factors, tasks, plane, block }, task) => {
    const [beta1, oneLessBeta1, beta2, oneLessBeta2, rootScale, eps, decay, rate] = factors;
    const { blockOf, extent } = blockOfTask(task, tasks, plane, block);
    repeat(extent[0], (row) => {
      const [parameter, grad, mean, meanSquare] = arrays.map((array) => blockOf(array).row(row));
      eachVector(eps.type, extent[1], (lanes) => {
        const g = lanes.load(grad);
        const first = lanes.load(mean).mul(beta1).add(g.mul(oneLessBeta1));
        const second = lanes.load(meanSquare).mul(beta2).add(g.square().mul(oneLessBeta2));
        const direction = first.div(second.sqrt().mul(rootScale).add(eps));
        lanes.store(parameter, lanes.load(parameter).mul(decay).sub(direction.mul(rate)));
        lanes.store(mean, first);
        lanes.store(meanSquare, second);
      });
    });
  },
);

/** `arrays` are the parameter, its gradient, and the running means of that and of its square. */
export function adamWOnCpu(arrays: readonly View[], given: AdamWFactors): void {
  const size = product(arrays[0].layout.shape);
  if (size === 0) return;
  const factors = FACTORS.map((name) => scalar(arrays[2].dtype as ComputeType, given[name]));
  const { views, tasks, plane, block } = tile(arrays);
  adamWKernel(
    { arrays: views.map((view) => grid(view)), factors, tasks, plane, block },
    { tasks: product(tasks), work: 8 * size },
  );
}
