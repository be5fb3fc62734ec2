/**
 * Moves the junctions of English words to where the spectrum changes as their spellings suggest. A conditional logit
 * model scores each step near a recogniser's own estimate, and the junction is the median of the posterior.
 */
import { rounded, type SpacedWord } from "../../text/transcript.js";
import { classesOf, junctionFeatures, SAMPLE_RATE, STEP_SECONDS } from "./features.js";
import { WEIGHTS } from "./weights.js";

/** The deviation of a recogniser's estimates, and the furthest that one moves, in steps. */
const [DEVIATION, REACH] = [6, 18];
const MIN_WORD_STEPS = 3;

/** `words` have times within `samples`. Those that a pause separates stay as they are. */
export function snapJunctions(words: readonly SpacedWord[], samples: Float32Array, sampleRate: number): SpacedWord[] {
  const snapped = words.map((word) => ({ ...word }));
  if (sampleRate !== SAMPLE_RATE) return snapped;
  const featuresAt = junctionFeatures(samples);
  for (const [index, after] of snapped.slice(1).entries()) {
    const before = snapped[index];
    const classes = before.end === after.start && !after.estimated && classesOf(before.word, after.word);
    if (!classes) continue;
    const [start, estimate, end] = [before.start, after.start, after.end].map((time) =>
      Math.round(time / STEP_SECONDS),
    );
    const first = Math.max(estimate - REACH, start + MIN_WORD_STEPS);
    const count = Math.min(estimate + REACH, end - MIN_WORD_STEPS) - first + 1;
    if (count < 1) continue;
    const [last, next] = classes.map((each) => WEIGHTS[each]);
    const scores = Array.from({ length: count }, (_, offset) =>
      featuresAt(first + offset).reduce(
        (total, value, feature) => total + value * (last[feature] + next[feature]),
        -(((first + offset - estimate) / DEVIATION) ** 2) / 2,
      ),
    );
    before.end = after.start = rounded((first + medianOf(scores)) * STEP_SECONDS);
  }
  return snapped;
}

/** Of the distribution over indices that has these logits. */
function medianOf(logits: readonly number[]): number {
  const max = Math.max(...logits);
  let total = 0;
  const cumulative = logits.map((logit) => (total += Math.exp(logit - max)));
  return cumulative.findIndex((each) => each >= total / 2);
}
