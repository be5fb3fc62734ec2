import { type ComputeType, DTYPES, type DType } from "../../core/dtype.js";
import { Formula, IDENTITY } from "../../core/formula.js";
import { ceilDiv, product } from "../../core/shape.js";
import { merged, stretched, type View } from "../../core/view.js";
import { type Grid, grid, type VectorFunction, vectorised } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { temporary } from "../../cpu/storage.js";
import { blockOfTask, type Int, mapRow, repeat } from "../../cpu/wasm/index.js";

const BLOCK_ELEMENTS = 8192;
/** Where rows are read with a stride, neighbouring rows share cache lines, so blocks are kept about square. */
const STRIDED_BLOCK_WIDTH = 64;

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

const mapKernel = kernel<{
  type: ComputeType;
  compute: VectorFunction;
  output: Grid;
  inputs: Grid[];
  /** The outer axes, then the blocks along each of the last two. */
  tasks: Int[];
  plane: Int[];
  block: Int[];
}>(({ type, compute, output, inputs, tasks, plane, block }, task) => {
  const { outer, corner, extent } = blockOfTask(task, tasks, plane, block);
  const blockOf = (array: Grid): Grid => array.sub(...outer).from(...corner);
  mapBlock(type, blockOf(output), inputs.map(blockOf), extent, compute);
});

/** Writes `formula` of the broadcast `inputs` into any view. An input may be `output` itself, but not overlap it. */
export function mapInto(
  output: View,
  inputs: readonly View[],
  formula: Formula,
  type: ComputeType = DTYPES[output.dtype].computesIn,
): void {
  const count = product(output.layout.shape);
  if (count === 0) return;
  const views = merged([output, ...inputs.map((input) => stretched(input, output.layout.shape))], 2);
  const { shape } = views[0].layout;
  const plane = shape.slice(-2);
  const isStrided = views.some(({ layout }) => Math.abs(layout.strides[shape.length - 1]) > 1);
  const blockWidth = Math.min(plane[1], isStrided && plane[0] > 1 ? STRIDED_BLOCK_WIDTH : BLOCK_ELEMENTS);
  const block = [ceilDiv(BLOCK_ELEMENTS, blockWidth), blockWidth];
  const tasks = [...shape.slice(0, -2), ceilDiv(plane[0], block[0]), ceilDiv(plane[1], block[1])];
  const [target, ...sources] = views.map((view) => grid(view));
  mapKernel(
    { type, compute: vectorised(formula, type), output: target, inputs: sources, tasks, plane, block },
    { tasks: product(tasks), work: count * views.length },
  );
}

export function copyInto(output: View, input: View): void {
  mapInto(output, [input], IDENTITY, output.dtype === "float64" ? "float64" : DTYPES[input.dtype].computesIn);
}

export function fill(output: View, value: number): void {
  mapInto(output, [], Formula.constant(value));
}

/** A row-major copy that lasts until the current operation ends. */
export function temporaryCopy(view: View, dtype: DType = view.dtype): View {
  const copy = temporary(dtype, view.layout.shape);
  copyInto(copy, view);
  return copy;
}
