/** Which speech to recognise again, and whether to take the result. */
import { maxBy, runsOf, sum } from "../../core/arrays.js";
import { isWithin, middleOf, type SpacedWord, type Span, spanOf } from "../../text/transcript.js";
import { gapsIn } from "./check.js";
import type { Passage } from "./passage.js";

/** The shortest gap that is retried, by the number of retries so far. */
const MIN_RETRY_SECONDS = [0, 0.8, 1.8];
/** Speech that cannot be isolated at pauses is cut in two only for a gap of this length. */
const MIN_CUT_SECONDS = 1.2;
/** An utterance whose overlap with a gap is less than this, and than half its speech, has only a word's edge in it. */
const MIN_OVERLAP_SECONDS = 0.3;
/** A retry must add this many words. With fewer, the speech was only slow, and the first pass had more context. */
const MIN_WORDS_GAINED = 3;

/** For each run of utterances that has a gap, the parts in which to recognise it. */
export function partsToRetry(words: readonly SpacedWord[], passage: Passage, span: Span, retries: number): Span[][] {
  // Audio that has given no words three times is not cut any finer.
  const minSeconds = retries > 1 && words.length === 0 ? Infinity : (MIN_RETRY_SECONDS[retries] ?? Infinity);
  const gaps = gapsIn(words, passage, span).filter(({ seconds }) => seconds >= minSeconds);
  function hasGap(utterance: Span): boolean {
    const min = Math.min(passage.secondsOfSpeechIn(utterance) / 2, MIN_OVERLAP_SECONDS);
    return gaps.some(({ start, end }) => {
      const shared = { start: Math.max(start, utterance.start), end: Math.min(end, utterance.end) };
      return shared.start < shared.end && passage.secondsOfSpeechIn(shared) >= min;
    });
  }
  const runs = runsOf(passage.utterancesIn(span), (utterance, before) => hasGap(utterance) === hasGap(before));
  return runs
    .filter(([first]) => hasGap(first))
    .flatMap((run) => {
      // The whole span would give the same words again.
      if (runs.length > 1) return [retries > 0 && run.length > 1 ? splitInTwo(run, passage) : [spanOf(run)]];
      return gaps.some(({ seconds }) => seconds >= MIN_CUT_SECONDS) ? [splitInTwo(run, passage)] : [];
    });
}

function splitInTwo(utterances: readonly Span[], passage: Passage): Span[] {
  const { start, end } = spanOf(utterances);
  const cut =
    utterances.length > 1
      ? maxBy(utterances.slice(1), (utterance) => -Math.abs(utterance.start - (start + end) / 2)).start
      : passage.quietestIn({ start: (2 * start + end) / 3, end: (start + 2 * end) / 3 });
  return [
    { start, end: cut },
    { start: cut, end },
  ];
}

/** The words with `retried` in place of those within `part`, if that accounts for more of the speech. */
export function withRetried(
  words: readonly SpacedWord[],
  retried: readonly SpacedWord[],
  passage: Passage,
  part: Span,
): readonly SpacedWord[] {
  const own = words.filter((word) => isWithin(word, part));
  const missedBy = (said: readonly SpacedWord[]): number =>
    sum(gapsIn(said, passage, part).map(({ seconds }) => seconds));
  const isBetter =
    own.length === 0 || (retried.length - own.length >= MIN_WORDS_GAINED && missedBy(retried) < missedBy(own));
  if (!isBetter) return words;
  return [
    ...words.flatMap((word) => (middleOf(word) < part.start ? { ...word, end: Math.min(word.end, part.start) } : [])),
    ...retried,
    ...words.flatMap((word) => (middleOf(word) >= part.end ? { ...word, start: Math.max(word.start, part.end) } : [])),
  ];
}
