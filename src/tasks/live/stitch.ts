/** Joins the words of overlapping windows. Times are the recording's. */
import { maxBy, sum } from "../../core/arrays.js";
import { normalisedWords } from "../../text/error-rate.js";
import { endsSentence } from "../../text/sentences.js";
import type { SpacedWord, Span } from "../../text/transcript.js";

/** Where the final text ends, and the words on each side as they were last read. */
export interface Seam {
  readonly time: number;
  readonly before: readonly SpacedWord[];
  readonly after: readonly SpacedWord[];
}

/** Where the seam moves to, and how many words it passes. The default is all. */
export interface Cut {
  readonly time: number;
  readonly count?: number;
  /** Whether a pause follows the last of all the words. */
  readonly isPause: boolean;
}

/** How many words on each side of a seam are compared, and the error in time that each match makes up for. */
const [ANCHOR_WORDS, MATCH_SECONDS] = [2, 0.2];
/** A break's score, in seconds of pause: for punctuation, and for each second that it is later. */
const BREAK_SCORE = { punctuation: 0.2, lateness: 0.08 };
/** A pause of this length makes the words before it final, even if it ends no utterance. */
export const SHORT_PAUSE_SECONDS = 0.35;
/** A word that began this recently may not be written yet. */
const ONSET_SECONDS = 0.25;

const spelling = ({ word }: SpacedWord): string => normalisedWords(word).join("");

/** The index of the first word past the seam. Times differ between readings, so the words around it count too. */
export function indexAfter(words: readonly SpacedWord[], { time, before, after }: Seam): number {
  function scoreOf(index: number): number {
    const [from, to] = [words[index - 1]?.end ?? -Infinity, words[index]?.start ?? Infinity];
    const pairs = Array.from({ length: ANCHOR_WORDS }, (_, step) => [
      [words[index - 1 - step], before.at(-1 - step)],
      [words[index + step], after[step]],
    ]).flat();
    const matches = pairs.map(([word, known]) => Number(Boolean(word && known && spelling(word) === spelling(known))));
    return MATCH_SECONDS * sum(matches) - Math.max(from - time, time - to, 0);
  }
  return maxBy([...words.keys(), words.length], scoreOf);
}

/** A cut at the last pause among some words, which were read up to `now`. After the last word, it must be a full one. */
export function cutAtPause(words: readonly SpacedWord[], now: number, pauseSeconds: number): Cut | undefined {
  const last = words.findLastIndex(({ end }, index) =>
    index + 1 < words.length
      ? words[index + 1].start - end >= Math.min(pauseSeconds, SHORT_PAUSE_SECONDS)
      : now - ONSET_SECONDS - end >= pauseSeconds,
  );
  return last < 0
    ? undefined
    : { time: words[last].end + Math.min(pauseSeconds, SHORT_PAUSE_SECONDS) / 2, count: last + 1, isPause: true };
}

/**
 * Where to cut unbroken speech, which spans `open`: after words that have `lookahead` seconds of context. The last word
 * stays open, to end the utterance, unless the cut `mustAdvance`.
 */
export function cutInSpeech(words: readonly SpacedWord[], open: Span, lookahead: number, mustAdvance: boolean): Cut {
  const [earliest, latest] = [open.end - 2 * lookahead, open.end - lookahead];
  // What the VAD takes for speech may go on without words, as music does.
  if (words.every(({ end }) => end <= earliest)) return { time: latest, isPause: true };
  const count = bestBreak(words, earliest, latest);
  const time = count > 0 ? (words[count - 1].end + words[count].start) / 2 : Math.min(words[0].start, latest);
  return mustAdvance && time <= open.start ? { time: open.end, isPause: false } : { time, count, isPause: false };
}

/** The count of words before the best break from `earliest` to `latest`, or else before the last one until then. */
function bestBreak(words: readonly SpacedWord[], earliest: number, latest: number): number {
  const counts = [...words.keys()].filter((count) => count > 0 && words[count - 1].end <= latest);
  const candidates = counts.filter((count) => words[count].end > earliest);
  if (candidates.length === 0) return counts.at(-1) ?? 0;
  return maxBy(candidates, (count) => {
    const { word, end } = words[count - 1];
    const punctuation = /\p{P}$/u.test(word) ? BREAK_SCORE.punctuation : 0;
    return words[count].start - end + punctuation + BREAK_SCORE.lateness * end;
  });
}

/** The words as they follow the final text: not before its end, and with a capital where a sentence starts. */
export function following<Word extends SpacedWord>(
  words: readonly Word[],
  last: SpacedWord | undefined,
  punctuates: boolean,
): Word[] {
  const [end, startsSentence] = [last?.end ?? 0, punctuates && (!last || endsSentence(last.word))];
  return words.map((word, index) => ({
    ...word,
    word: index === 0 && startsSentence ? capitalised(word.word) : word.word,
    start: Math.max(word.start, end),
    end: Math.max(word.end, end),
  }));
}

/** A word such as "iPhone" stays as it is. */
const capitalised = (word: string): string => word.replace(/^\p{Ll}(?!\p{Lu})/u, (letter) => letter.toUpperCase());
