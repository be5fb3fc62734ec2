/** From a recogniser's words to segments. */
import { maxBy, runsOf } from "../../core/arrays.js";
import type { Boundaries } from "../../models/boundaries.js";
import type { Recognizer } from "../../models/capabilities.js";
import { textOf } from "../../text/phrases.js";
import { sentencesOf } from "../../text/sentences.js";
import { isWithin, rounded, type Segment, type SpacedWord, type Span, segmentOf } from "../../text/transcript.js";
import { CERTAIN_SPEECH, SURE_SPEECH } from "../detect-speech/speech-runs.js";
import type { Passage } from "./passage.js";

/** This long between the spikes of two words ends a segment. */
const PAUSE_SECONDS = 0.5;
/** A segment that is longer than this is cut at its longest pause. */
const MAX_SEGMENT_SECONDS = 20;

/** The VAD's pauses are trusted over a word's times from this length on. */
const LONG_PAUSE_SECONDS = 0.4;

/** Sentences, or for a recogniser that writes no punctuation, the words between pauses. */
export function groupWords(
  words: readonly SpacedWord[],
  { punctuates, translatesTo }: Pick<Recognizer, "punctuates" | "translatesTo">,
  language: string | undefined,
): SpacedWord[][] {
  return punctuates ? bySentences(words, translatesTo ?? language) : byPauses(words);
}

export function byPauses(words: readonly SpacedWord[]): SpacedWord[][] {
  return runsOf(words, (word, before) => rounded(word.start - before.end) < PAUSE_SECONDS).flatMap(splitLongSegment);
}

function splitLongSegment(words: SpacedWord[]): SpacedWord[][] {
  const groups: SpacedWord[][] = [];
  let first = 0;
  for (let last = 1; last < words.length; last++) {
    while (first < last && words[last].end - words[first].start > MAX_SEGMENT_SECONDS) {
      const positions = Array.from({ length: last - first }, (_, back) => last - back);
      const cut = maxBy(positions, (next) => rounded(words[next].start - words[next - 1].end));
      groups.push(words.slice(first, cut));
      first = cut;
    }
  }
  return [...groups, words.slice(first)];
}

function bySentences(words: readonly SpacedWord[], language = "en"): SpacedWord[][] {
  // Offsets in the text matter only for its line breaks, and this one has none.
  const tokens = words.map((word) => ({ spokenText: word.word, start: 0, end: 0, word }));
  return sentencesOf(textOf(words), tokens, language).map((sentence) => sentence.map(({ word }) => word));
}

/** The same groups, with each word extended from its spikes to its boundaries. */
export function refineBoundaries(
  groups: readonly SpacedWord[][],
  boundaries: Boundaries,
  duration: number,
): SpacedWord[][] {
  const words = groups.flat();
  let index = -1;
  return groups.map((group) =>
    group.map((word) => {
      index++;
      return { ...word, ...boundaries.refine(word, words[index - 1], words[index + 1], duration) };
    }),
  );
}

export function segmentOfWords(words: readonly SpacedWord[], language?: string): Segment {
  const plain = words.map(({ space: _, ...word }) => word);
  return { ...segmentOf(textOf(words), plain), ...(language && { language }) };
}

/**
 * Cross-attention times can stretch a word over adjacent noise or music, or put a segment's first word before it.
 * `known` are the times in the recording at which words are known to lie.
 */
export function trimToSpeech(
  segment: readonly SpacedWord[],
  passage: Passage,
  known: readonly Span[] = [],
): SpacedWord[] {
  const { pauses } = passage;
  const words = segment.map((word) => {
    const within = pauses.filter((pause) => pause.end - pause.start > LONG_PAUSE_SECONDS && isWithin(pause, word));
    const parts = [word.start, ...within.map(({ end }) => end)].map((start, index) => ({
      start: Math.min(start, word.end),
      end: Math.max(within[index]?.start ?? word.end, Math.min(start, word.end)),
    }));
    return { ...word, ...maxBy(parts.toReversed(), ({ start, end }) => end - start) };
  });
  const [first, second] = words;
  // Punctuation after it makes a pause likely.
  const min = /\p{P}$/u.test(first.word) ? SURE_SPEECH : CERTAIN_SPEECH;
  if (!second || passage.speechIn(first).some((speech) => speech > min)) return words;
  if (known.some((span) => isWithin(passage.toRecordingTime(first), span))) return words;
  const pause = pauses.findLast(({ start, end }) => end - start > LONG_PAUSE_SECONDS && start < second.start);
  const end = Math.min(second.start, pause?.end ?? 0);
  return end > first.end
    ? words.with(0, { ...first, start: Math.max(end - LONG_PAUSE_SECONDS / 2, first.start), end })
    : words;
}
