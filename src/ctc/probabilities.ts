/** From logits to each frame's probabilities, with an error for a frame that has none. */
import type { TypedArray } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { inWorkingFloat } from "../tensor/operands.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";

const FRAMES_PER_BLOCK = 1024;

/** The log-softmax of `[frames, classes]`, in float32 unless it is float64, and off the gradient tape. */
export function logProbabilitiesOf(logits: Tensor, firstFrame = 0): Tensor {
  return scope(() => {
    const normalised = inWorkingFloat(logits).logSoftmax(-1);
    checkFrames(normalised.slice(null, 0).data(), firstFrame);
    return normalised;
  });
}

/** Takes a number from each frame's softmax, since one NaN there spreads to all. */
export function checkFrames(onePerFrame: TypedArray, firstFrame = 0): void {
  const broken = onePerFrame.findIndex(Number.isNaN);
  if (broken >= 0) throw brokenFrame(firstFrame + broken);
}

/** Visits the softmax of each frame of `[frames, classes]`. It lies from `start` on in an array of many frames. */
export function eachFrameOfProbabilities(
  logits: Tensor,
  visit: (probabilities: TypedArray, start: number) => void,
): void {
  const [frames, classes] = logits.shape;
  for (let first = 0; first < frames; first += FRAMES_PER_BLOCK) {
    const block = scope(() =>
      inWorkingFloat(logits.slice([first, first + FRAMES_PER_BLOCK]))
        .softmax(-1)
        .data(),
    );
    for (let start = 0; start < block.length; start += classes) {
      if (Number.isNaN(block[start])) throw brokenFrame(first + start / classes);
      visit(block, start);
    }
  }
}

const brokenFrame = (frame: number): OssicleError =>
  new OssicleError("INVALID_ARGUMENT", `The logits of frame ${frame} hold NaN, or have no finite maximum.`);
