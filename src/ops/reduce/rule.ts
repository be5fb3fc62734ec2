import type { Formula } from "../../core/formula.js";

/** How the elements of a row become one. */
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
