/** Checks words against the VAD, for hallucinations, repetition loops and missed speech. Times are the passage's. */
import { clamp, mean, median, runsOf, sum } from "../../core/arrays.js";
import { normalisedWords } from "../../text/error-rate.js";
import { textOf } from "../../text/phrases.js";
import { type SpacedWord, type Span, spanOf } from "../../text/transcript.js";
import { CERTAIN_SPEECH, SPEECH } from "../detect-speech/speech-runs.js";
import type { Passage } from "./passage.js";

/** What is known of a recogniser's words beyond their scores. */
export interface RecognizerEvidence {
  readonly noSpeech: number;
  readonly hallucinationScore: number;
  /** Whether the first pass left this audio without words. */
  readonly isRetry: boolean;
}

/** Speech that the words do not account for. */
export interface Gap extends Span {
  readonly seconds: number;
}

/** The weight of each feature in the log odds of speech, and the log odds that a segment must reach. */
const WEIGHT = { score: 8, noSpeech: 3, duration: 2, retry: 1, word: 0.35 };
const MIN_LOG_ODDS = 2;
/** Hallucinations are short or repetitive, so distinct words count in a segment's favour, within this range. */
const DISTINCT_WORDS = { min: 4, max: 16 };
const WORD_SECONDS = 0.3;
/** A word's times may be off by this much. */
const SLACK_SECONDS = 0.2;
/** The length of the word n-grams over which rates and scores are measured. */
const NGRAM = 4;
/** Words a second that are implausible for an n-gram: at its first occurrence, its second, and any later one. */
const MAX_WORD_RATES = [20, 12, 8];
/** An n-gram that recurs only after this long starts a new count. */
const REPEAT_SECONDS = 2;
/** A word or two that score this far below the model's `hallucinationScore` are a guess. */
const GUESS_MARGIN = 0.25;
/** For a scream or a laugh, a model guesses, repeats a syllable or writes these. They need this VAD probability. */
const [NON_VERBAL, MIN_NON_VERBAL_PROBABILITY] = [
  /^([aou]+g?h+|h[ao]+h?|(h[aeo]){2,}h?|[aou]{3,}|wh?[ao]{2,}h?)$/,
  0.9999,
];
const LOW_SCORE = 0.3;
/** The seconds that a letter takes in fast and in slow speech. */
const PACE = { min: 0.05, max: 0.15 };
/** This much speech without words is more than a slow word. Estimated times, as of a translation, need more slack. */
const MIN_GAP_SECONDS = { timed: 0.8, estimated: 2.5 };

const phraseOf = (words: readonly SpacedWord[]): string => normalisedWords(textOf(words)).join(" ");
const ngramsIn = (words: readonly SpacedWord[]): SpacedWord[][] =>
  words.slice(NGRAM - 1).map((_, index) => words.slice(index, index + NGRAM));

/** The words of some segments, without repetition loops, and without the segments that lie over no speech. */
export function withoutHallucinations(
  segments: readonly SpacedWord[][],
  passage: Passage,
  evidence: RecognizerEvidence,
): SpacedWord[] {
  const [looping, phrases] = [loopingWords(segments.flat()), segments.map(phraseOf)];
  // A model gives high scores to text that it has just written, so a repeat takes its first occurrence's score.
  return segments
    .filter((words, index) => isSpoken(spanOf(words), segments[phrases.indexOf(phrases[index])], passage, evidence))
    .flat()
    .filter((word) => !looping.has(word));
}

/** A linear classifier: the VAD's log odds, plus weighted features from the recogniser. */
function isSpoken(span: Span, words: readonly SpacedWord[], passage: Passage, evidence: RecognizerEvidence): boolean {
  const maxProbability = Math.max(
    ...passage.speechIn({ start: span.start - SLACK_SECONDS, end: span.end + SLACK_SECONDS }),
  );
  if (passage.trustsWords) return maxProbability >= SPEECH;
  const score = Math.exp(mean(words.map((word) => Math.log(word.score))));
  const said = phraseOf(words).split(" ");
  const distinct = new Set(said).size;
  const isGuess = words.length < NGRAM && score < evidence.hallucinationScore - GUESS_MARGIN;
  const isNonVerbal = isGuess || 2 * distinct < said.length || said.every((word) => NON_VERBAL.test(word));
  if (isNonVerbal && maxProbability < MIN_NON_VERBAL_PROBABILITY) return false;
  if (maxProbability > CERTAIN_SPEECH) return true;
  const under = passage.utterancesIn(passage.span).filter(({ start, end }) => start < span.end && end > span.start);
  // One word may get a middling VAD probability, but a second of real speech does not.
  const duration = clamp(sum(under.map((each) => passage.secondsOfSpeechIn(each))) - WORD_SECONDS, 0, 1);
  const extraWords = clamp(distinct, DISTINCT_WORDS.min, DISTINCT_WORDS.max) - DISTINCT_WORDS.min;
  const logOdds =
    Math.log(maxProbability / (1 - maxProbability)) +
    WEIGHT.word * extraWords +
    WEIGHT.score * (score - evidence.hallucinationScore) -
    WEIGHT.noSpeech * evidence.noSpeech -
    WEIGHT.duration * duration -
    WEIGHT.retry * Number(evidence.isRetry);
  return logOdds >= MIN_LOG_ODDS;
}

/** A repetition loop goes on after the speech has ended, so its words come at an implausible rate. */
function loopingWords(words: readonly SpacedWord[]): Set<SpacedWord> {
  const [looping, latest] = [new Set<SpacedWord>(), new Map<string, { count: number; end: number }>()];
  for (const run of ngramsIn(words)) {
    const [{ start, end }, phrase] = [spanOf(run), phraseOf(run)];
    const before = latest.get(phrase);
    const count = before && start - before.end < REPEAT_SECONDS ? before.count + 1 : 0;
    latest.set(phrase, { count, end });
    const minSeconds = NGRAM / MAX_WORD_RATES[Math.min(count, MAX_WORD_RATES.length - 1)];
    if (end - start >= minSeconds || (count === 0 && run[0].estimated)) continue;
    // The n-gram may include a real word next to the loop, which then has most of its duration.
    for (const word of run) if (word.end - word.start < minSeconds / 2) looping.add(word);
  }
  return looping;
}

/** Deletions: speech without words. A gap includes an adjacent word whose times were stretched over that speech. */
export function gapsIn(words: readonly SpacedWord[], passage: Passage, span: Span): Gap[] {
  const paces = words.map((word) => passage.secondsOfSpeechIn(word) / lettersIn(word));
  const pace = clamp(median(paces) ?? 0, PACE.min, PACE.max);
  const excessIn = (part: Span, said: readonly SpacedWord[]): number =>
    passage.secondsOfSureSpeechIn(part) - pace * sum(said.map(lettersIn));
  const isStretched = (word: SpacedWord): boolean => excessIn(word, [word]) > WORD_SECONDS;
  const gaps = [...words.keys(), words.length].flatMap((next) => {
    const [before, after] = [words[next - 1], words[next]];
    const around = { start: before?.start ?? span.start, end: after?.end ?? span.end };
    const seconds = excessIn(around, [before, after].filter(Boolean));
    if (seconds < MIN_GAP_SECONDS[words[0]?.estimated ? "estimated" : "timed"]) return [];
    const start = before && !isStretched(before) ? before.end : around.start;
    return { start, end: after && !isStretched(after) ? after.start : around.end, seconds };
  });
  // A stretched word lies in the gap before it and in the one after.
  return runsOf(gaps, (gap, before) => gap.start < before.end).map((run) => ({
    ...spanOf(run),
    seconds: Math.max(...run.map(({ seconds }) => seconds)),
  }));
}

/** A word's spoken length in Latin letters, roughly, plus one for its boundaries. */
function lettersIn({ word }: SpacedWord): number {
  const count = (pattern: RegExp): number => word.match(pattern)?.length ?? 0;
  const syllabic = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;
  return 1 + count(/[\p{L}\p{M}]/gu) + 2 * count(syllabic) + 5 * count(/[\p{N}\p{S}%]/gu);
}

/** Runs of words that lie in an n-gram with a low mean score. */
export function lowScoreRuns(words: readonly SpacedWord[]): SpacedWord[][] {
  const low = new Set(ngramsIn(words).flatMap((run) => (mean(run.map(({ score }) => score)) < LOW_SCORE ? run : [])));
  return runsOf(words, (word, before) => low.has(word) === low.has(before)).filter(([first]) => low.has(first));
}
