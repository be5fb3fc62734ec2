import { checkInteger, checkOptions, invalidArgument, OssicleError } from "../core/errors.js";
import { formatShape, shapeError } from "../core/shape.js";
import { fuse } from "../tensor/combine.js";
import { checkTensors } from "../tensor/handle.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";

/** What every CTC function takes. */
export interface CtcOptions {
  /** The blank's class. The default is 0. */
  blank?: number;
  /** How many frames of each item are valid. The default is all. */
  lengths?: readonly number[];
}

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

const oddsAgainstBest = fuse((logit, best) => logit.sub(best).exp());

/**
 * The best class of each frame of `[batch, frames, classes]`, with repeats merged and blanks dropped.
 *
 * @example
 * greedyDecode(tensor([[[0, 9], [0, 9], [9, 0], [0, 9]]]))[0].tokens; // [1, 1]
 */
export function greedyDecode(logits: Tensor, options: CtcOptions = {}): Decoded[] {
  checkOptions("greedyDecode", options, ["blank", "lengths"]);
  const { blank = 0, lengths } = options;
  checkTensors("greedyDecode", [logits]);
  if (logits.ndim !== 3) {
    throw shapeError("greedyDecode", `expected shape [batch, frames, classes], but got ${formatShape(logits.shape)}`);
  }
  const [batch, frameCount, classCount] = logits.shape;
  checkInteger("greedyDecode: the blank", blank, 0, classCount - 1);
  if (lengths && lengths.length !== batch) throw invalidArgument("greedyDecode: lengths", `${batch} numbers`, lengths);

  return Array.from({ length: batch }, (_, item) => {
    const length = lengths?.[item] ?? frameCount;
    checkInteger(`greedyDecode: the length of item ${item}`, length, 0, frameCount);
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
    const odds = oddsAgainstBest(scores, scores.max(-1, { keepDims: true })).sum(-1);
    const probabilities = Float32Array.from(odds.data(), (total) => 1 / total);
    const broken = probabilities.findIndex(Number.isNaN);
    if (broken >= 0) {
      throw new OssicleError("INVALID_ARGUMENT", `The logits of frame ${broken} hold NaN, or have no finite maximum.`);
    }
    return { classes: logits.argmax(-1).data() as Int32Array, probabilities };
  });
}
