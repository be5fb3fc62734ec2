/** One kernel takes the softmax of every frame, and a second runs forward-backward on each item. */
import { DTYPES, type FloatType } from "../../core/dtype.js";
import { ceilDiv, roundUp } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { temporary } from "../../cpu/storage.js";
import {
  convert,
  eachVector,
  type Int,
  log,
  mapRow,
  type Pointer,
  sumOf,
  unravel,
  Vector,
  when,
} from "../../cpu/wasm/index.js";
import { softmaxStats } from "../../ops/softmax/softmax.cpu.js";
import { type Batch, ForwardBackward, type Recursion } from "./forward-backward.js";
import { ARRAYS_PER_COLUMN } from "./lattice.js";

/** The scratch for one item's forward columns, on each thread. */
const SEGMENT_BYTES = 2 ** 24;
const SEGMENT_WITHOUT_GRADIENT = 8;

/** How many positions a table of classes needs for up to `count` labels. */
export const positionsFor = (count: number): number => roundUp(count + 2, 4) + 4;

const softmaxKernel = kernel<Batch & { shape: Int[] }>(
  ({ logits, gradient, sizes, maxima, logTotals, classCount, shape }, task) => {
    const type = maxima.dtype as FloatType;
    const [item, frame] = unravel(task, shape);
    const [source, target] = [logits.row(item, frame), gradient?.at(item, frame)];

    function normalise(): void {
      const { max, total } = softmaxStats(type, source, classCount, target);
      const inverse = total.like(1).div(total);
      if (target) mapRow(type, classCount, target, (lanes) => lanes.load(target).mul(inverse));
      maxima.at(item, frame).storeLane(max);
      logTotals.at(item, frame).storeLane(log(total));
    }
    when(frame.lt(sizes.at(item, 0).loadInt()), normalise, () => target && clear(target, classCount));
  },
);

const latticeKernel = kernel<Recursion>((job, item) => {
  const { gradient } = job;
  const passes = new ForwardBackward(job, item);
  const { mantissa, exponent } = passes.forward();
  const logPathSum = log(convert(mantissa, "float64")).add(convert(exponent, "float64").mul(Math.LN2));
  const logNormaliser = sumOf("float64", passes.frames, (lanes) => lanes.load(job.logTotals.at(item)));
  job.losses.at(item).storeLane(logNormaliser.sub(logPathSum).atLeast(0));
  if (!gradient) return;
  when(
    exponent.eq(-Infinity).any(),
    () => clear(gradient.at(item), passes.frames.mul(job.classCount)),
    () => passes.backward(gradient.sub(item), exponent),
  );
});

function clear(target: Pointer, count: Int): void {
  const type = target.dtype as FloatType;
  eachVector(type, count, (lanes) => lanes.store(target, Vector.splat(type, 0)));
}

export function ctcLossInto([losses, gradient]: readonly View[], inputs: readonly View[], blank: number): void {
  const [logits, classes, sizes] = inputs;
  const [[batch, frames, classCount], [, span]] = [logits.layout.shape, classes.layout.shape];
  const type = losses.dtype;
  const shared = {
    logits: grid(logits),
    gradient: gradient && grid(gradient),
    sizes: grid(sizes),
    maxima: grid(temporary(type, [batch, frames])),
    logTotals: grid(temporary(type, [batch, frames])),
    classCount,
  };
  softmaxKernel(
    { ...shared, shape: [batch, frames] },
    { tasks: batch * frames, work: 8 * batch * frames * classCount },
  );

  const columnSize = ARRAYS_PER_COLUMN * span;
  const fitting = Math.max(SEGMENT_BYTES / (columnSize * DTYPES[type].bytes), Math.sqrt(frames));
  const segment = gradient ? Math.ceil(Math.min(fitting, Math.max(frames, 1))) : SEGMENT_WITHOUT_GRADIENT;
  latticeKernel(
    {
      ...shared,
      classes: grid(classes),
      losses: grid(losses),
      blank,
      span,
      segment,
      columns: scratch(type, (segment + 1) * columnSize),
      checkpoints: scratch(type, (gradient ? ceilDiv(frames, segment) + 2 : 1) * columnSize),
      buffers: scratch(type, 3 * columnSize),
    },
    { tasks: batch, work: 32 * batch * frames * span },
  );
}
