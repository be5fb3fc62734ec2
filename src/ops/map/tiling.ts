/** Cache blocking for elementwise kernels, so that each array is read and written in whole cache lines. */
import { DTYPES } from "../../core/dtype.js";
import { allAxes, ceilDiv } from "../../core/shape.js";
import { merged, permuted, transposed, type View } from "../../core/view.js";

export interface Tiling {
  /** The output and then the inputs, as `[...outer, rows, columns]`. Vectors run along the rows. */
  readonly views: readonly View[];
  readonly plane: readonly number[];
  readonly block: readonly number[];
  /** The outer axes, then the blocks along each of the plane's two. */
  readonly tasks: readonly number[];
}

const BLOCK_ELEMENTS = 4096;
/** Shorter rows would spend more on loop overhead than on their elements. */
const MIN_ROW = 4;
// A block that must be transposed fits in L2, and is read in long runs.
const STRIDED_BLOCK_HEIGHT = 512;
const STRIDED_BLOCK_WIDTH_BYTES = 256;

/** Takes the output and then the inputs, all of one shape. */
export function tile(arrays: readonly View[]): Tiling {
  let views = merged(inOrderOfStrides(arrays), 2);
  const last = views[0].layout.shape.length - 1;
  const transposedAxis = views.map(densestAxis).find((axis) => axis !== last);
  if (transposedAxis !== undefined) {
    views = views.map((view) => permuted(view, [...allAxes(last).toSpliced(transposedAxis, 1), transposedAxis, last]));
  }
  const [height, width] = views[0].layout.shape.slice(-2);
  const isNarrow = width < MIN_ROW && height > width;
  if (isNarrow) views = views.map(transposed);

  const bytes = Math.min(...views.map(({ dtype }) => DTYPES[dtype].bytes));
  const isStrided = isNarrow || transposedAxis !== undefined;
  return inBlocks(views, isStrided ? (plane) => stridedBlock(plane, bytes) : denseBlock);
}

/** Cuts views of at least two axes into blocks, without reordering their axes. */
export function inBlocks(views: readonly View[], blockFor = denseBlock): Tiling {
  const { shape } = views[0].layout;
  const [plane, tasks] = [shape.slice(-2), shape.slice(0, -2)];
  const block = blockFor(plane);
  tasks.push(ceilDiv(plane[0], block[0]), ceilDiv(plane[1], block[1]));
  return { views, plane, block, tasks };
}

function denseBlock([, width]: readonly number[]): number[] {
  const columns = Math.min(width, BLOCK_ELEMENTS);
  return [ceilDiv(BLOCK_ELEMENTS, columns), columns];
}

function stridedBlock([height, width]: readonly number[], bytes: number): number[] {
  const columns = Math.min(width, Math.max(STRIDED_BLOCK_WIDTH_BYTES / bytes, ceilDiv(BLOCK_ELEMENTS, height)));
  return [Math.min(height, Math.max(STRIDED_BLOCK_HEIGHT, ceilDiv(BLOCK_ELEMENTS, columns))), columns];
}

/** With the axes in the order that the first view has them in memory. */
export function inOrderOfStrides(views: readonly View[]): readonly View[] {
  const { strides } = views[0].layout;
  if (strides.every((stride, axis) => axis === 0 || Math.abs(stride) <= Math.abs(strides[axis - 1]))) return views;
  const axes = allAxes(strides.length).sort((a, b) => Math.abs(strides[b]) - Math.abs(strides[a]));
  return views.map((view) => permuted(view, axes));
}

/** The axis with the smallest stride. A broadcast last axis counts as that. */
export function densestAxis({ layout: { shape, strides } }: View): number {
  let densest = strides.length - 1;
  for (let axis = densest - 1; axis >= 0; axis--) {
    if (shape[axis] > 1 && strides[axis] !== 0 && Math.abs(strides[axis]) < Math.abs(strides[densest])) densest = axis;
  }
  return densest;
}
