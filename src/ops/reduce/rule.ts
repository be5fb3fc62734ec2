import type { Formula } from "../../core/formula.js";
import type { View } from "../../core/view.js";

/** What defines a reduction. */
export interface Rule {
  /** It must be associative. */
  readonly combine: Formula;
  /**
   * A value that leaves others unchanged. It says that `combine` is also commutative, so that elements may be taken in
   * the order that is quickest. Without one, the input must not be empty.
   */
  readonly identity?: number;
  /** Applied to each element first. It needs an identity. */
  readonly term?: Formula;
}

/** The reduced axes, outermost first: as they lie in memory if the rule allows any order, and otherwise by number. */
export function readingOrder({ layout: { strides } }: View, axes: readonly number[], { identity }: Rule): number[] {
  return axes.toSorted((a, b) => (identity === undefined ? a - b : Math.abs(strides[b]) - Math.abs(strides[a])));
}
