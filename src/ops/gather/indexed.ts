import type { Shape } from "../../core/shape.js";
import { type View, withLayout } from "../../core/view.js";

/** The part of a view that starts at its first element and has `shape`. */
export const croppedTo = (view: View, shape: Shape): View => withLayout(view, { ...view.layout, shape });

/** Without the repeats that `expand` made. */
export function unbroadcast(view: View): View {
  const { shape, strides } = view.layout;
  return croppedTo(
    view,
    shape.map((size, axis) => (strides[axis] === 0 ? Math.min(size, 1) : size)),
  );
}
