import type { Formula } from "../../core/formula.js";
import type { View } from "../../core/view.js";
import type { LayerActivation } from "../../cpu/microkernel/contract.js";

export interface ProductAttrs {
  /**
   * Applied to each result while it is still in the cache. It takes the result, then the op's further inputs, which
   * broadcast to the output. The op's own gradient does not cover it.
   */
  readonly epilogue?: Formula;
  /** What `epilogue` consists of, if it is `activation(product + bias) + residual`. */
  readonly parts?: { readonly hasBias: boolean; readonly activation: LayerActivation | undefined };
}

/** `output[row][column] = epilogue(rows[row] · columns[column], ...extras)`. All have the same leading batch axes. */
export interface Product {
  /** `[...batch, rows, depth]`. Read in place if its depth is dense, so this is where weights go. */
  readonly rows: View;
  /** `[...batch, columns, depth]`, or `[...batch, columns, channels, taps]` for the windows of a convolution. */
  readonly columns: View;
  /** `[...batch, rows, columns]`. */
  readonly output: View;
  readonly epilogue?: Formula;
  /** Each of the output's shape. */
  readonly extras: readonly View[];
}
