import { describe, invalidArgument } from "./errors.js";
import { ceilDiv, formatShape, product, type Shape, shapeError } from "./shape.js";

/** Where a tensor's elements lie in its storage. Strides and offset count elements, not bytes. */
export interface Layout {
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

/** One axis of a slice: an index, which drops the axis, or `[start, end, step]` with any part left out. */
export type AxisSlice = number | null | undefined | readonly [start?: Bound, end?: Bound, step?: Bound];
type Bound = number | null | undefined;

/** An elementwise result reuses its operand's shape array, so a chain of them can share one cached layout. */
let latestRowMajor: Layout = { shape: [], strides: [], offset: 0 };

export function rowMajor(shape: Shape): Layout {
  if (shape === latestRowMajor.shape) return latestRowMajor;
  const strides = shape.slice();
  for (let axis = shape.length - 1, stride = 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= Math.max(shape[axis], 1);
  }
  latestRowMajor = { shape, strides, offset: 0 };
  return latestRowMajor;
}

export function isRowMajor({ shape, strides }: Layout): boolean {
  for (let axis = shape.length - 1, stride = 1; axis >= 0; axis--) {
    if (shape[axis] !== 1 && strides[axis] !== stride) return shape.includes(0);
    stride *= shape[axis];
  }
  return true;
}

/** Whether the layout may overlap itself, as after `expand`: some stride is within the span of the smaller ones. */
export function repeatsElements({ shape, strides }: Layout): boolean {
  const axes = shape.map((size, axis) => ({ size, stride: Math.abs(strides[axis]) })).filter(({ size }) => size > 1);
  let span = 0;
  for (const { size, stride } of axes.sort((a, b) => a.stride - b.stride)) {
    if (stride <= span) return !shape.includes(0);
    span += (size - 1) * stride;
  }
  return false;
}

/** The given axes, in the given order. An axis that is left out stays at index 0. */
export function pickAxes(layout: Layout, axes: readonly number[]): Layout {
  const [shape, strides] = [axes.slice(), axes.slice()];
  for (let place = 0; place < axes.length; place++) {
    shape[place] = layout.shape[axes[place]];
    strides[place] = layout.strides[axes[place]];
  }
  return { shape, strides, offset: layout.offset };
}

/** Repeats axes of length 1, and adds leading ones, until the layout has `shape`. */
export function broadcastLayout(layout: Layout, shape: Shape): Layout {
  if (layout.shape === shape) return layout;
  const added = shape.length - layout.shape.length;
  if (added < 0 || layout.shape.some((size, axis) => size !== 1 && size !== shape[axis + added])) {
    throw shapeError("expand", `shape ${formatShape(layout.shape)} cannot stretch to ${formatShape(shape)}`);
  }
  const strides = shape.map((size, axis) => (layout.shape[axis - added] === size ? layout.strides[axis - added] : 0));
  return { shape, strides, offset: layout.offset };
}

/** `count` indices of one axis, from `start`. */
export function narrow({ shape, strides, offset }: Layout, axis: number, start: number, count: number): Layout {
  return { shape: shape.with(axis, count), strides, offset: offset + start * strides[axis] };
}

/** Windows of `size` elements, `dilation` apart, that start every `hop` along an axis. */
export interface Windows {
  readonly axis: number;
  readonly size: number;
  readonly hop: number;
  readonly dilation?: number;
}

/** From a window's first element to its last. */
export const spanOf = (size: number, dilation: number): number => (size - 1) * dilation + 1;

/** Turns the axis into the windows that fit in it, and appends an axis for the position within a window. */
export function unfold({ shape, strides, offset }: Layout, { axis, size, hop, dilation = 1 }: Windows): Layout {
  const windows = Math.max(Math.floor((shape[axis] - spanOf(size, dilation)) / hop) + 1, 0);
  return {
    shape: [...shape.with(axis, windows), size],
    strides: [...strides.with(axis, strides[axis] * hop), strides[axis] * dilation],
    offset,
  };
}

export function slice(layout: Layout, slices: readonly AxisSlice[]): Layout {
  if (slices.length > layout.shape.length) {
    throw shapeError("slice", `got ${slices.length} axes for a tensor of shape ${formatShape(layout.shape)}`);
  }
  const shape: number[] = [];
  const strides: number[] = [];
  let offset = layout.offset;
  layout.shape.forEach((size, axis) => {
    const part = slices[axis] ?? [];
    if (typeof part === "number") {
      offset += resolveIndex(part, size) * layout.strides[axis];
      return;
    }
    const { start, count, step } = resolveRange(part, size);
    if (count > 0) offset += start * layout.strides[axis];
    shape.push(count);
    strides.push(step * layout.strides[axis]);
  });
  return { shape, strides, offset };
}

function resolveIndex(index: number, size: number): number {
  if (Number.isInteger(index) && index >= -size && index < size) return index < 0 ? index + size : index;
  throw shapeError("slice", `index ${describe(index)} is outside an axis of length ${size}`);
}

function resolveRange(range: readonly Bound[], size: number): { start: number; count: number; step: number } {
  if (!Array.isArray(range) || !range.every((bound) => Number.isInteger(bound ?? 0)) || range[2] === 0) {
    throw invalidArgument("slice: each axis", "an index or [start, end, step] in whole numbers, step not 0", range);
  }
  const step = range[2] ?? 1;
  const [lowest, highest] = step > 0 ? [0, size] : [-1, size - 1];
  const clip = (bound: number): number => Math.min(Math.max(bound < 0 ? bound + size : bound, lowest), highest);
  const start = range[0] == null ? (step > 0 ? lowest : highest) : clip(range[0]);
  const end = range[1] == null ? (step > 0 ? highest : lowest) : clip(range[1]);
  return { start, count: Math.max(ceilDiv(end - start, step), 0), step };
}

/** The same elements in the same order under another shape, or `undefined` if only a copy can give that. */
export function reshape(layout: Layout, shape: Shape): Layout | undefined {
  if (isRowMajor(layout)) return { ...rowMajor(shape), offset: layout.offset };
  // Each evenly spaced run of the old layout must be split exactly by consecutive new axes.
  const [runs] = mergeAxes([layout]);
  const strides = shape.map(() => 1);
  let run = runs.shape.length - 1;
  let covered = 1;
  for (let axis = shape.length - 1; axis >= 0 && run >= 0; axis--) {
    strides[axis] = runs.strides[run] * covered;
    covered *= shape[axis];
    if (covered > runs.shape[run]) return undefined;
    if (covered === runs.shape[run]) [run, covered] = [run - 1, 1];
  }
  return { shape, strides, offset: layout.offset };
}

/**
 * Coalesces the axes of layouts of one shape, keeping the order of their elements, so that kernels get long inner
 * loops. Leading axes of length 1 pad the result to `minRank`.
 */
export function mergeAxes(layouts: readonly Layout[], minRank = 0): Layout[] {
  return mergeLeadingAxes(layouts, 0, minRank);
}

/** `mergeAxes` for all but the last `kept` axes, which may differ between the layouts. Every launch comes here. */
export function mergeLeadingAxes(layouts: readonly Layout[], kept: number, minRank = 0): Layout[] {
  const [sizes, innermost]: number[][] = [[], []];
  const { shape } = layouts[0];
  for (let axis = 0; axis < shape.length - kept; axis++) {
    if (shape[axis] === 1) continue;
    const last = sizes.length - 1;
    let continues = last >= 0;
    for (const { strides } of layouts) continues &&= strides[innermost[last]] === strides[axis] * shape[axis];
    sizes[continues ? last : last + 1] = continues ? sizes[last] * shape[axis] : shape[axis];
    innermost[sizes.length - 1] = axis;
  }
  return layouts.map((layout) => {
    const merged = { shape: [] as number[], strides: [] as number[], offset: layout.offset };
    const add = (size: number, stride: number): void => {
      merged.shape.push(size);
      merged.strides.push(stride);
    };
    for (let rank = sizes.length; rank < minRank; rank++) add(1, 1);
    for (let run = 0; run < sizes.length; run++) add(sizes[run], layout.strides[innermost[run]]);
    for (let axis = layout.shape.length - kept; axis < layout.shape.length; axis++)
      add(layout.shape[axis], layout.strides[axis]);
    return merged;
  });
}

/** Fills in the one size that may be given as -1. */
export function resolveReshape(from: Shape, to: Shape): Shape {
  if (!Array.isArray(to)) throw invalidArgument("reshape: the shape", "an array", to);
  const count = product(from);
  const unknown = to.indexOf(-1);
  const shape = unknown < 0 ? to : to.with(unknown, count / product(to.with(unknown, 1)));
  if (shape.every((size) => Number.isInteger(size) && size >= 0) && product(shape) === count) {
    return [...shape];
  }
  throw shapeError("reshape", `the ${count} elements of shape ${formatShape(from)} do not fit shape ${describe(to)}`);
}
