import type { DType } from "./dtype.js";
import { broadcastLayout, type Layout, mergeAxes, mergeLeadingAxes, pickAxes } from "./layout.js";
import { allAxes, type Shape } from "./shape.js";
import type { Storage } from "./storage.js";

/** All that a kernel sees of a tensor. */
export interface View {
  readonly storage: Storage;
  readonly dtype: DType;
  readonly layout: Layout;
}

/** The same storage, seen through another layout. */
export function withLayout({ storage, dtype }: View, layout: Layout): View {
  return { storage, dtype, layout };
}

/** Views of one shape, with as few axes as `mergeAxes` can give them together. */
export function merged(views: readonly View[], minRank: number): View[] {
  const layouts = mergeAxes(
    views.map((view) => view.layout),
    minRank,
  );
  return views.map((view, i) => withLayout(view, layouts[i]));
}

/** Views that agree in all but their last `kept` axes, with those leading axes merged. */
export function mergedLeading(views: readonly View[], kept: number): View[] {
  const layouts = mergeLeadingAxes(
    views.map((view) => view.layout),
    kept,
  );
  return views.map((view, i) => withLayout(view, layouts[i]));
}

export function broadcastTo(view: View, shape: Shape): View {
  return withLayout(view, broadcastLayout(view.layout, shape));
}

export function permuted(view: View, axes: readonly number[]): View {
  return withLayout(view, pickAxes(view.layout, axes));
}

/** With one axis moved to the end. */
export function axisLast(view: View, axis: number): View {
  const last = view.layout.shape.length - 1;
  if (axis === last) return view;
  const axes = allAxes(last + 1);
  for (let place = axis; place <= last; place++) axes[place] = place < last ? place + 1 : axis;
  return permuted(view, axes);
}

/** With the last two axes swapped. */
export function transposed(view: View): View {
  return axisLast(view, view.layout.shape.length - 2);
}

/** The elements at one index of an axis, without that axis. */
export function subview(view: View, axis: number, index: number): View {
  const { shape, strides, offset } = view.layout;
  return withLayout(view, {
    shape: shape.toSpliced(axis, 1),
    strides: strides.toSpliced(axis, 1),
    offset: offset + index * strides[axis],
  });
}

/** With a new axis at `axis` that repeats the view `size` times. */
export function repeated(view: View, axis: number, size = 1): View {
  const { shape, strides, offset } = view.layout;
  return withLayout(view, { shape: shape.toSpliced(axis, 0, size), strides: strides.toSpliced(axis, 0, 0), offset });
}

/** With one axis cut into `parts` equal runs, indexed by a new axis before it. */
export function splitAxis(view: View, axis: number, parts: number): View {
  const { shape, strides, offset } = view.layout;
  const size = shape[axis] / parts;
  return withLayout(view, {
    shape: shape.toSpliced(axis, 1, parts, size),
    strides: strides.toSpliced(axis, 0, size * strides[axis]),
    offset,
  });
}

/** Views of one shape as `[...outer, axis, width]`. The other axes are merged, and `width` is the last of them. */
export function acrossAxis(views: readonly View[], axis: number): View[] {
  const padded = mergedLeading(
    views.map((view) => axisLast(view, axis)),
    1,
  ).map((view) => (view.layout.shape.length > 1 ? view : repeated(view, 0)));
  return padded.map(transposed);
}

/** The diagonal of the last two axes. */
export function diagonal(view: View): View {
  const { shape, strides, offset } = view.layout;
  const [rowStride, columnStride] = strides.slice(-2);
  return withLayout(view, {
    shape: [...shape.slice(0, -2), Math.min(...shape.slice(-2))],
    strides: [...strides.slice(0, -2), rowStride + columnStride],
    offset,
  });
}
