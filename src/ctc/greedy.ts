import { checkOptions } from "../core/checks.js";
import { fuse } from "../tensor/combine.js";
import { checkOnCpu } from "../tensor/dispatch.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";
import { CTC_OPTIONS, type CtcOptions, checkBatch } from "./batch.js";
import { checkFrames } from "./probabilities.js";

/** One item's labels. */
export interface Decoded {
  tokens: number[];
  /** The frame at which each token starts. */
  frames: number[];
}

/** The likeliest class of each frame, and its probability. */
export interface BestPath {
  readonly classes: Int32Array;
  readonly probabilities: Float32Array;
}

const shiftedExp = fuse((logit, best) => logit.sub(best).exp());

/**
 * The best class of each frame of `[batch, frames, classes]`, with repeats merged and blanks dropped.
 *
 * @example
 * greedyDecode(tensor([[[0, 9], [0, 9], [9, 0], [0, 9]]]))[0].tokens; // [1, 1]
 */
export function greedyDecode(logits: Tensor, options: CtcOptions = {}): Decoded[] {
  checkOptions("greedyDecode", options, CTC_OPTIONS);
  const { blank, lengths } = checkBatch("greedyDecode", logits, options);
  checkOnCpu("greedyDecode", logits);
  return Array.from(lengths, (length, item) => {
    const { classes } = scope(() => bestPath(logits.slice(item, [0, length])));
    const frames = [...classes.keys()].filter(
      (frame) => classes[frame] !== blank && classes[frame] !== classes[frame - 1],
    );
    return { tokens: frames.map((frame) => classes[frame]), frames };
  });
}

/** From `[frames, classes]`, raw or log-normalised. */
export function bestPath(logits: Tensor): BestPath {
  return scope(() => {
    const scores = logits.detach().cast("float32");
    const totals = shiftedExp(scores, scores.max(-1, { keepDims: true })).sum(-1);
    const probabilities = Float32Array.from(totals.data(), (total) => 1 / total);
    checkFrames(probabilities);
    return { classes: logits.argmax(-1).data() as Int32Array, probabilities };
  });
}
