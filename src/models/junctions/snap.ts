/**
 * Moves the junctions of English words to where the spectrum changes as their spellings suggest. It is a semi-Markov
 * model: a conditional logit scores each step near the recogniser's own estimate, a word's duration is log-normal
 * around its letters' share, and each junction goes to the median of its posterior.
 */
import { runsOf, sum } from "../../core/arrays.js";
import { rounded, type SpacedWord } from "../../text/transcript.js";
import { classesOf, junctionFeatures, SAMPLE_RATE, STEP_SECONDS } from "./features.js";
import { WEIGHTS } from "./weights.js";

/** The deviation of a recogniser's estimates, and the furthest that one moves, in steps. */
const [DEVIATION, REACH] = [12, 30];
const MIN_WORD_STEPS = 3;
/** The deviation of a duration's logarithm, and the pace of a word within a phrase and at its end. */
const DURATION = { deviation: 0.4, within: 0.9, last: 1.3 };
const LETTERS_PER_DIGIT = 5;

/** A weight for each step from `first` on. */
interface Candidates {
  readonly first: number;
  readonly weights: Float64Array;
}

const stepOf = (seconds: number): number => Math.round(seconds / STEP_SECONDS);
const lettersOf = ({ word }: SpacedWord): number =>
  Math.max(word.replaceAll(/\d/g, "x".repeat(LETTERS_PER_DIGIT)).replaceAll(/\P{L}/gu, "").length, 1);

/** `words` have times within `samples`. The edges of pauses stay as they are. */
export function snapJunctions(words: readonly SpacedWord[], samples: Float32Array, sampleRate: number): SpacedWord[] {
  if (sampleRate !== SAMPLE_RATE || words.some(({ estimated }) => estimated)) return [...words];
  const featuresAt = junctionFeatures(samples);
  const pace = sum(words.map(({ start, end }) => stepOf(end - start))) / sum(words.map(lettersOf));
  return runsOf(words, (word, before) => before.end === word.start).flatMap((phrase) => {
    const [start, end] = [phrase[0].start, phrase[phrase.length - 1].end];
    const chain = [
      { first: stepOf(start), weights: Float64Array.of(1) },
      ...phrase.slice(1).map((after, index) => candidatesOf(phrase[index], after, featuresAt)),
      { first: stepOf(end), weights: Float64Array.of(1) },
    ];
    const usualSteps = phrase.map(
      (word, index) => pace * lettersOf(word) * DURATION[index < phrase.length - 1 ? "within" : "last"],
    );
    const times = [
      start,
      ...medians(chain, usualSteps)
        .slice(1, -1)
        .map((step) => rounded(step * STEP_SECONDS)),
      end,
    ];
    // Words that are too many for their time leave no path.
    if (!times.slice(1).every((time, index) => time > times[index])) return phrase;
    return phrase.map((word, index) => ({ ...word, start: times[index], end: times[index + 1] }));
  });
}

function candidatesOf(before: SpacedWord, after: SpacedWord, featuresAt: (step: number) => number[]): Candidates {
  const first = stepOf(after.start) - REACH;
  const rows = classesOf(before.word, after.word)?.map((each) => WEIGHTS[each]);
  const scores = new Float64Array(2 * REACH + 1);
  for (let offset = 0; offset < scores.length; offset++) {
    scores[offset] = -(((offset - REACH) / DEVIATION) ** 2) / 2;
    if (!rows) continue;
    const features = featuresAt(first + offset);
    for (let at = 0; at < features.length; at++) scores[offset] += features[at] * (rows[0][at] + rows[1][at]);
  }
  const max = Math.max(...scores);
  return { first, weights: scores.map((score) => Math.exp(score - max)) };
}

/** Of each boundary's posterior, by forward-backward. Word `i` lies between boundaries `i` and `i + 1`. */
function medians(chain: readonly Candidates[], usualSteps: readonly number[]): number[] {
  const forward = [chain[0]];
  for (const [word, usual] of usualSteps.entries()) forward.push(propagated(forward[word], chain[word + 1], usual, 1));
  const backward = [chain[chain.length - 1]];
  for (let word = usualSteps.length - 1; word >= 0; word--)
    backward.unshift(propagated(backward[0], chain[word], usualSteps[word], -1));
  return chain.map(({ first, weights }, boundary) => {
    let total = 0;
    // Both passes include a boundary's own weights.
    const cumulative = weights.map((weight, at) => {
      total += weight && (forward[boundary].weights[at] * backward[boundary].weights[at]) / weight;
      return total;
    });
    return first + cumulative.findIndex((each) => each >= total / 2);
  });
}

/** The weights of `to`, times those of reaching each of its steps over one word, forwards or backwards. */
function propagated(from: Candidates, to: Candidates, usualSteps: number, direction: 1 | -1): Candidates {
  // A duration depends only on `at - origin`.
  const last = from.weights.length - 1;
  const byDistance = new Float64Array(last + to.weights.length);
  for (let index = 0; index < byDistance.length; index++) {
    const steps = direction * (to.first - from.first + index - last);
    if (steps >= MIN_WORD_STEPS)
      byDistance[index] = Math.exp(-((Math.log(steps / usualSteps) / DURATION.deviation) ** 2) / 2);
  }
  const weights = new Float64Array(to.weights.length);
  let total = 0;
  for (let at = 0; at < weights.length; at++) {
    let reaching = 0;
    for (let origin = 0; origin <= last; origin++) reaching += from.weights[origin] * byDistance[at - origin + last];
    weights[at] = to.weights[at] * reaching;
    total += weights[at];
  }
  return { first: to.first, weights: weights.map((weight) => weight / total) };
}
