import { checkChoice, checkInteger, checkOptions } from "../core/checks.js";
import { ceilDiv, formatShape, sameShape, shapeError } from "../core/shape.js";
import { overlapAddOp } from "../ops/unfold.js";
import { fuse, pad } from "../tensor/combine.js";
import { ones, tensor } from "../tensor/create.js";
import { checkRank } from "../tensor/operands.js";
import { scope } from "../tensor/scope.js";
import { apply, Tensor } from "../tensor/tensor.js";

/** How `chunk` cuts. */
export interface ChunkOptions {
  size: number;
  /** From one chunk's start to the next. The default is `size`. */
  hop?: number;
  /** "pad" covers every frame, with zeros after the last; "drop" keeps whole chunks only. */
  tail?: "pad" | "drop";
}

/** How `overlapAdd` joins. */
export interface OverlapAddOptions {
  hop: number;
  /** How many frames to give. The default is as many as the chunks span. */
  length?: number;
  /** A weight for each position in a chunk. The default is rectangular. */
  window?: Tensor | Float32Array | Float64Array | number[];
}

const weightedMean = fuse((total, weight) => total.div(weight.eq(0).select(1, weight)));

/**
 * Cuts `[batch, frames, width]` into `[batch, chunks, size, width]`.
 *
 * @example
 * chunk(zeros([1, 437, 80]), { size: 100, hop: 50 }).shape; // [1, 8, 100, 80]
 */
export function chunk(x: Tensor, options: ChunkOptions): Tensor {
  checkOptions("chunk", options, ["size", "hop", "tail"]);
  const { size, hop = size, tail = "pad" } = options;
  checkRank("chunk", x, ["batch", "frames", "width"]);
  checkInteger("chunk: size", size, 1);
  checkInteger("chunk: hop", hop, 1);
  checkChoice("chunk: tail", tail, ["pad", "drop"]);
  const frames = x.size(1);
  // A hop above the size skips frames by design, so there no chunk may start past the end.
  const count = Math.min(ceilDiv(Math.max(frames - size, 0), hop) + 1, ceilDiv(frames, hop));
  const missing = tail === "pad" && count > 0 ? Math.max((count - 1) * hop + size - frames, 0) : 0;
  return scope(() => (missing > 0 ? pad(x, [0, 0, 0, missing]) : x).unfold(1, size, hop).transpose(2, 3).clone());
}

/**
 * The inverse of `chunk`: `[batch, chunks, size, width]` to `[batch, length, width]`. Each frame is the weighted mean
 * of the chunks that hold it, and 0 where none does.
 *
 * @example
 * overlapAdd(zeros([1, 8, 100, 80]), { hop: 50, length: 437 }).shape; // [1, 437, 80]
 */
export function overlapAdd(chunks: Tensor, options: OverlapAddOptions): Tensor {
  checkOptions("overlapAdd", options, ["hop", "length", "window"]);
  const { hop, length, window } = options;
  checkRank("overlapAdd", chunks, ["batch", "chunks", "size", "width"]);
  checkInteger("overlapAdd: hop", hop, 1);
  const [, count, size] = chunks.shape;
  const span = count > 0 ? (count - 1) * hop + size : 0;
  const frames = length ?? span;
  checkInteger("overlapAdd: length", frames, 0);

  return scope(() => {
    const like = { dtype: chunks.dtype, device: chunks.device };
    const weights = window instanceof Tensor ? window : window ? tensor(window, like) : ones([size], like);
    if (!sameShape(weights.shape, [size])) {
      throw shapeError(
        "overlapAdd",
        `chunks of ${size} need a window of that length, not ${formatShape(weights.shape)}`,
      );
    }
    const summed = (windows: Tensor): Tensor => apply(overlapAddOp, [windows], { axis: 1, size, hop, length: span })[0];
    const joined = weightedMean(
      summed(chunks.transpose(2, 3).mul(weights)),
      summed(weights.expand([1, count, 1, size])),
    );
    return frames > span ? pad(joined, [0, 0, 0, frames - span]) : joined.narrow(1, 0, frames);
  });
}
