import type { Tensor } from "../../tensor/tensor.js";

/** `[..., length, width]` to `[..., heads, length, width / heads]`. The caller opens the scope. */
export const splitHeads = (x: Tensor, heads: number): Tensor =>
  x.reshape([...x.shape.slice(0, -1), heads, x.size(-1) / heads]).transpose(-3, -2);

/** The inverse, which needs no copy for a result of `attention`. */
export const joinHeads = (x: Tensor): Tensor => x.transpose(-3, -2).flatten(-2);
