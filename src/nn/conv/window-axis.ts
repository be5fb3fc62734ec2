import type { ProductAttrs } from "../../ops/matmul/product.js";

/**
 * How `count` windows lie along one axis. Tap `t` of window `w` reads the element
 * `(w * stride + t * dilation - padding) / upsampling`, or 0 if there is no such element.
 */
export interface WindowAxis {
  readonly count: number;
  readonly stride: number;
  readonly dilation: number;
  readonly padding: number;
  /** The default is 1. */
  readonly upsampling?: number;
}

export interface DepthwiseAttrs extends ProductAttrs {
  /** The height's, and the width's. */
  readonly axes: readonly WindowAxis[];
}
