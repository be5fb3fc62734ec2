/**
 * Finds speech in a language that a recogniser does not know. It then writes fluent nonsense with middling scores, or
 * nothing. A strong accent can fool the language identifier, and noise can lower the scores, but seldom both.
 */
import { mean, runsOf } from "../../core/arrays.js";
import { isWithin, type SpacedWord, type Span, spanOf } from "../../text/transcript.js";
import type { RecognizedPart } from "./passage-reader.js";

/** Words with the first mean score are as likely to be nonsense as not. From the second on, they are trusted. */
const SCORE = { even: 0.78, trusted: 0.88 };
/** What a word's score above that adds to the log odds, and the most words that count. */
const [WORD_WEIGHT, MAX_WORDS] = [3, 4];
/** Less speech than this is too little to tell a language from. */
const MIN_SECONDS = 0.4;
/** Within speech that is trusted, only a run of this length is looked into. */
const MIN_RUN_SECONDS = 1.5;
/** A word counts for this much speech, even where the VAD is not sure of it. */
const WORD_SECONDS = 0.3;

const scoreOf = (words: readonly SpacedWord[]): number => mean(words.map(({ score }) => score));

const wordsIn = ({ words }: RecognizedPart, span: Span): SpacedWord[] => words.filter((word) => isWithin(word, span));

/** The runs of utterances whose words are missing, or are not trusted. */
export function doubtfulSpans(part: RecognizedPart): Span[] {
  const { passage, span } = part;
  const isTrusted = (each: Span): boolean => scoreOf(wordsIn(part, each)) >= SCORE.trusted;
  const runs = runsOf(passage.utterancesIn(span), (utterance, before) => isTrusted(utterance) === isTrusted(before));
  const secondsIn = (run: Span): number =>
    Math.max(passage.secondsOfSureSpeechIn(run), WORD_SECONDS * wordsIn(part, run).length);
  return runs
    .filter(([first]) => !isTrusted(first))
    .map(spanOf)
    .filter((run) => secondsIn(run) >= (runs.length > 1 ? MIN_RUN_SECONDS : MIN_SECONDS));
}

/** `probability` is that of the recogniser's languages together, by the language identifier. */
export function seemsForeign(part: RecognizedPart, span: Span, probability = 0.5): boolean {
  const words = wordsIn(part, span);
  if (scoreOf(words) >= SCORE.trusted) return false;
  const fromWords =
    words.length > 0 ? WORD_WEIGHT * Math.min(words.length, MAX_WORDS) * (scoreOf(words) - SCORE.even) : 0;
  return Math.log(probability / (1 - probability)) + fromWords < 0;
}

/** The part of a result that lies in `span`. */
export function narrowed(part: RecognizedPart, span: Span): RecognizedPart {
  const words = wordsIn(part, span).map((word) => ({
    ...word,
    start: Math.max(word.start, span.start),
    end: Math.min(word.end, span.end),
  }));
  return { ...part, span, words, foreign: part.foreign?.filter((each) => isWithin(each.span, span)) };
}
