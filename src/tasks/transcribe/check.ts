/** The check of words against sound. Times are those of the passage. */
import { clamp, mean, median, runsOf, sum } from "../../core/arrays.js";
import { normalisedWords } from "../../text/error-rate.js";
import { textOf } from "../../text/phrases.js";
import { type SpacedWord, type Span, spanOf } from "../../text/transcript.js";
import { CERTAIN_SPEECH, SPEECH } from "../detect-speech/speech-runs.js";
import type { Passage } from "./passage.js";

/** What is known of a recogniser's words beyond their scores. */
export interface RecognizerEvidence {
  readonly noSpeech: number;
  readonly unsureScore: number;
  /** Whether the model has already passed over this sound once. */
  readonly isRetry: boolean;
}

/** Speech that the words do not account for. */
export interface Gap extends Span {
  readonly seconds: number;
}

/** What each kind of evidence counts for in the log odds of speech, and the odds that a segment must reach. */
const WEIGHT = { score: 8, noSpeech: 3, duration: 2, retry: 1, word: 0.35 };
const MIN_LOG_ODDS = 2;
/** What a model makes up is short or repeats itself, so different words count for a segment within this range. */
const VARIETY = { min: 4, max: 16 };
const WORD_SECONDS = 0.3;
/** A word's times may be off by this much. */
const SLACK_SECONDS = 0.2;
/** The words over which a rate or a score is judged. */
const RUN = 4;
/** Nobody says a run at these rates a second: once, twice on end, and more often. */
const MAX_WORD_RATES = [20, 12, 8];
/** A run that comes again only after this long starts a new count. */
const REPEAT_SECONDS = 2;
/** A word or two that score this far below the model's `unsureScore` are a guess. */
const GUESS_MARGIN = 0.25;
/** For a cry or a laugh a model guesses, repeats a syllable or spells it so. Only next to certain speech outweighs that. */
const [CRY, MIN_CRY_PEAK] = [/^([aou]+g?h+|h[ao]+h?|(h[aeo]){2,}h?|[aou]{3,})$/, 0.9999];
const LOW_SCORE = 0.3;
/** The seconds that a letter takes in fast and in slow speech. */
const PACE = { min: 0.05, max: 0.15 };
/** This much speech without words is more than a slow word. A translation follows the sound only loosely. */
const MIN_GAP_SECONDS = { timed: 0.8, estimated: 2.5 };

const phraseOf = (words: readonly SpacedWord[]): string => normalisedWords(textOf(words)).join(" ");
const runsIn = (words: readonly SpacedWord[]): SpacedWord[][] =>
  words.slice(RUN - 1).map((_, index) => words.slice(index, index + RUN));

/** The words of some segments, without loops, and without the segments that have no speech under them. */
export function spokenWords(
  segments: readonly SpacedWord[][],
  passage: Passage,
  evidence: RecognizerEvidence,
): SpacedWord[] {
  const [looping, phrases] = [loopingWords(segments.flat()), segments.map(phraseOf)];
  // A model is sure of whatever it has just written, so a repeat has the score of the first time.
  return segments
    .filter((words, index) => isSpoken(spanOf(words), segments[phrases.indexOf(phrases[index])], passage, evidence))
    .flat()
    .filter((word) => !looping.has(word));
}

/** By the detector's log odds, corrected by the recogniser's evidence. */
function isSpoken(span: Span, words: readonly SpacedWord[], passage: Passage, evidence: RecognizerEvidence): boolean {
  const peak = Math.max(...passage.speechIn({ start: span.start - SLACK_SECONDS, end: span.end + SLACK_SECONDS }));
  if (passage.trustsWords) return peak >= SPEECH;
  const score = Math.exp(mean(words.map((word) => Math.log(word.score))));
  const said = phraseOf(words).split(" ");
  const distinct = new Set(said).size;
  const isGuess = words.length < RUN && score < evidence.unsureScore - GUESS_MARGIN;
  const isCry = isGuess || 2 * distinct < said.length || said.every((word) => CRY.test(word));
  if (isCry && peak < MIN_CRY_PEAK) return false;
  if (peak > CERTAIN_SPEECH) return true;
  const under = passage.utterancesIn(passage.span).filter(({ start, end }) => start < span.end && end > span.start);
  // One word may leave the detector in some doubt, but a second of real speech does not.
  const duration = clamp(sum(under.map((each) => passage.secondsOfSpeechIn(each))) - WORD_SECONDS, 0, 1);
  const variety = clamp(distinct, VARIETY.min, VARIETY.max) - VARIETY.min;
  const odds =
    Math.log(peak / (1 - peak)) +
    WEIGHT.word * variety +
    WEIGHT.score * (score - evidence.unsureScore) -
    WEIGHT.noSpeech * evidence.noSpeech -
    WEIGHT.duration * duration -
    WEIGHT.retry * Number(evidence.isRetry);
  return odds >= MIN_LOG_ODDS;
}

/** A model that goes on writing after the speech has ended must crowd its words. */
function loopingWords(words: readonly SpacedWord[]): Set<SpacedWord> {
  const [looping, latest] = [new Set<SpacedWord>(), new Map<string, { count: number; end: number }>()];
  for (const run of runsIn(words)) {
    const [{ start, end }, phrase] = [spanOf(run), phraseOf(run)];
    const before = latest.get(phrase);
    const count = before && start - before.end < REPEAT_SECONDS ? before.count + 1 : 0;
    latest.set(phrase, { count, end });
    const minSeconds = RUN / MAX_WORD_RATES[Math.min(count, MAX_WORD_RATES.length - 1)];
    if (end - start >= minSeconds || (count === 0 && run[0].estimated)) continue;
    // The run may take in a real word beside the loop, which then has most of its time.
    for (const word of run) if (word.end - word.start < minSeconds / 2) looping.add(word);
  }
  return looping;
}

/** A gap takes in a word beside it whose times have been stretched over the speech that the model passed over. */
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

/** About how many letters it takes to say a word, and one for its edges. */
function lettersIn({ word }: SpacedWord): number {
  const count = (pattern: RegExp): number => word.match(pattern)?.length ?? 0;
  const syllabic = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;
  return 1 + count(/[\p{L}\p{M}]/gu) + 2 * count(syllabic) + 5 * count(/[\p{N}\p{S}%]/gu);
}

/** Runs of words that the recogniser itself does not believe. */
export function unsureRuns(words: readonly SpacedWord[]): SpacedWord[][] {
  const unsure = new Set(runsIn(words).flatMap((run) => (mean(run.map(({ score }) => score)) < LOW_SCORE ? run : [])));
  return runsOf(words, (word, before) => unsure.has(word) === unsure.has(before)).filter(([first]) =>
    unsure.has(first),
  );
}
