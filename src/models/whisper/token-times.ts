/** Token timestamps from cross-attention, as in OpenAI's Whisper, but by monotonic alignment search and not DTW. */

import { monotonicAlign } from "../../sequence/monotonic/monotonic.js";
import { fuse } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import { FRAME_SECONDS } from "./features.js";
import type { WhisperModel } from "./load.js";
import { DecoderSession } from "./session.js";
import type { EncodedWindow } from "./window.js";

/** Attention moves on to a token this long before it is said. */
const EARLY_FRAMES = 2;

const standardised = fuse((weight, mean, variance) => weight.sub(mean).div(variance.add(1e-20).sqrt()));

/**
 * The start of each of `text`'s tokens in seconds, and then the end of the last. `undefined` if there are too few
 * frames to give each its own. `task` is the tokens for the start, the language and the task.
 */
export async function tokenBoundaries(
  model: WhisperModel,
  window: EncodedWindow,
  task: readonly number[],
  text: readonly number[],
  frames: number,
): Promise<number[] | undefined> {
  // An input's row of attention belongs to the token that it predicts. The two rows around the text absorb the silence
  // at its ends.
  const rows = text.length + 2;
  if (rows > frames) return undefined;
  using affinities = scope(() => {
    const { generation } = model;
    using session = new DecoderSession(model, [window]);
    const scores = session.crossAttentionScores(
      [...task, generation.noTimestamps, ...text],
      generation.alignmentHeads,
      frames,
    );
    const weights = scores.slice(null, [-rows]).softmax(-1);
    // Some frames draw every token's attention, so each frame is standardised across the tokens.
    const relative = standardised(
      weights,
      weights.mean(1, { keepDims: true }),
      weights.variance(1, { keepDims: true }),
    );
    return relative.mean(0, { keepDims: true });
  });
  using onCpu = await affinities.toCpu();
  const durations = scope(() => monotonicAlign(onCpu).durations.cumsum(1).data());
  return Array.from(durations.subarray(0, -1), (frame) => Math.min(frame + EARLY_FRAMES, frames) * FRAME_SECONDS);
}
