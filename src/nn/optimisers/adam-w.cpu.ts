import type { ComputeType } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Argument, type Grid, grid, scalar } from "../../cpu/arguments.js";
import { blockOfTask } from "../../cpu/blocks.js";
import { kernel } from "../../cpu/kernel.js";
import { eachVector, type Int, repeat, type Vector } from "../../cpu/wasm/index.js";
import { tile } from "../../ops/map/tiling.js";

/** The scalars of one step. */
export interface AdamWFactors {
  beta1: number;
  oneMinusBeta1: number;
  beta2: number;
  oneMinusBeta2: number;
  /** The bias correction of the second moment's square root. */
  sqrtCorrection: number;
  eps: number;
  decay: number;
  /** The learning rate, with the bias correction of the first moment. */
  rate: number;
}

type AdamWTensors = Record<"parameter" | "grad" | "mean" | "meanSquare", Grid>;
type Tiling = Record<"tasks" | "plane" | "block", Int[]>;

/** Fused, since the step is memory-bound. `mean` and `meanSquare` are the gradient's first and second moments. */
const adamWKernel = kernel<AdamWTensors & Record<keyof AdamWFactors, Vector> & Tiling>((job, task) => {
  const { beta1, oneMinusBeta1, beta2, oneMinusBeta2, sqrtCorrection, eps, decay, rate } = job;
  const { blockOf, extent } = blockOfTask(task, job.tasks, job.plane, job.block);
  repeat(extent[0], (row) => {
    const [parameter, grad, mean, meanSquare] = [job.parameter, job.grad, job.mean, job.meanSquare].map((array) =>
      blockOf(array).row(row),
    );
    eachVector(eps.type, extent[1], (lanes) => {
      const g = lanes.load(grad);
      const first = lanes.load(mean).mul(beta1).add(g.mul(oneMinusBeta1));
      const second = lanes.load(meanSquare).mul(beta2).add(g.square().mul(oneMinusBeta2));
      const direction = first.div(second.sqrt().mul(sqrtCorrection).add(eps));
      lanes.store(parameter, lanes.load(parameter).mul(decay).sub(direction.mul(rate)));
      lanes.store(mean, first);
      lanes.store(meanSquare, second);
    });
  });
});

export function adamWOnCpu([parameter, grad, mean, meanSquare]: readonly View[], factors: AdamWFactors): void {
  const size = product(parameter.layout.shape);
  if (size === 0) return;
  const scalars = Object.fromEntries(
    Object.entries(factors).map(([name, factor]) => [name, scalar(mean.dtype as ComputeType, factor)]),
  ) as Record<keyof AdamWFactors, Argument<Vector>>;
  const { views, tasks, plane, block } = tile([parameter, grad, mean, meanSquare]);
  const grids = views.map((view) => grid(view));
  adamWKernel(
    { parameter: grids[0], grad: grids[1], mean: grids[2], meanSquare: grids[3], ...scalars, tasks, plane, block },
    { tasks: product(tasks), work: 8 * size },
  );
}
