import type { ComputeType } from "../../core/dtype.js";
import type { Formula } from "../../core/formula.js";
import { isRowMajor } from "../../core/layout.js";
import { ceilDiv, product, sameShape } from "../../core/shape.js";
import { broadcastTo, type View } from "../../core/view.js";
import { Grid, grid, pointer, scratch, type VectorFunction, vectorised } from "../../cpu/arguments.js";
import { blockOfTask } from "../../cpu/blocks.js";
import { kernel } from "../../cpu/kernel.js";
import { type Int, mapRow, type Pointer, repeat } from "../../cpu/wasm/index.js";
import { copyMatrix, isColumnMajor } from "./copy-matrix.js";
import { tile } from "./tiling.js";

const FLAT_BLOCK = 2048;
const WORK_PER_SLOW_CALL = 6;
/** A staged row is padded by about a cache line, so that rows fall into different sets of the cache. */
const STAGE_PADDING = 16;

/** Evaluates `compute` over a block of `[height, width]` grids. */
export function mapBlock(
  type: ComputeType,
  output: Grid,
  inputs: readonly Grid[],
  [height, width]: readonly Int[],
  compute: VectorFunction,
): void {
  repeat(height, (row) => {
    const sources = inputs.map((input) => input.row(row));
    mapRow(type, width, output.row(row), (lanes) => compute((input) => lanes.load(sources[input])));
  });
}

/** For row-major arrays of one shape. It needs no tiling, which would cost a small operation most of its time. */
const flatKernel = kernel<{
  type: ComputeType;
  compute: VectorFunction;
  output: Pointer;
  inputs: Pointer[];
  count: Int;
}>(({ type, compute, output, inputs, count }, task) => {
  const start = task.mul(FLAT_BLOCK);
  const sources = inputs.map((input) => input.at(start));
  const length = count.sub(start).min(FLAT_BLOCK);
  mapRow(type, length, output.at(start), (lanes) => compute((input) => lanes.load(sources[input])));
});

const tiledKernel = kernel<{
  type: ComputeType;
  /** Without it, the one input's bits are copied. */
  compute: VectorFunction | undefined;
  output: Grid;
  inputs: Grid[];
  /** For each input that is transposed against the output: cache-sized scratch to transpose a block into. */
  stages: (Pointer | undefined)[];
  tasks: Int[];
  plane: Int[];
  block: Int[];
}>(({ type, compute, output, inputs, stages, tasks, plane, block }, task) => {
  const { blockOf, extent } = blockOfTask(task, tasks, plane, block);
  const sources = inputs.map((input, index) => {
    if (!stages[index]) return blockOf(input);
    const staged = new Grid(stages[index], [block[1].add(STAGE_PADDING), 1]);
    copyMatrix(staged, blockOf(input), extent, 0);
    return staged;
  });
  if (compute) mapBlock(type, blockOf(output), sources, extent, compute);
  else copyMatrix(blockOf(output), sources[0], extent, 1);
});

export function mapOnCpu(output: View, inputs: readonly View[], formula: Formula, type: ComputeType): void {
  const { shape } = output.layout;
  const count = product(shape);
  if (count === 0) return;
  const work = count * (inputs.length + 1 + formula.slowCalls * WORK_PER_SLOW_CALL);
  const isCopy = formula.isIdentity && inputs.length === 1 && inputs[0].dtype === output.dtype;
  const compute = isCopy ? undefined : vectorised(formula, type);

  const isFlat = ({ layout }: View): boolean => sameShape(layout.shape, shape) && isRowMajor(layout);
  if (compute && isFlat(output) && inputs.every(isFlat)) {
    const parameters = { type, compute, output: pointer(output), inputs: inputs.map(pointer), count };
    flatKernel(parameters, { tasks: ceilDiv(count, FLAT_BLOCK), work });
    return;
  }
  const { views, tasks, plane, block } = tile([output, ...inputs.map((input) => broadcastTo(input, shape))]);
  const [target, ...sources] = views;
  const isTransposed = sources.map(({ layout }) => isColumnMajor(layout.strides.slice(-2)));
  tiledKernel(
    {
      type,
      compute,
      output: grid(target),
      inputs: sources.map((source, index) => grid(source, isTransposed[index] ? 2 : 1)),
      stages: sources.map(({ dtype }, index) =>
        isTransposed[index] ? scratch(dtype, block[0] * (block[1] + STAGE_PADDING)) : undefined,
      ),
      tasks,
      plane,
      block,
    },
    { tasks: product(tasks), work },
  );
}
