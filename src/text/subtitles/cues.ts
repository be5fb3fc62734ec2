/** Lays a transcript out as cues that can be read in the time that they show. */
import { phrasesOf, type SpacedWord, spacedWords, textOf } from "../phrases.js";
import type { CueSource, Segment, Transcript } from "../transcript.js";

export interface Cue {
  readonly start: number;
  readonly end: number;
  /** Plain, in lines. */
  readonly text: string;
  readonly cue?: CueSource;
}

const SHORTEST_SECONDS = 0.8;
const LONGEST_SECONDS = 7;
/** Words that wait longer than this for their speaker belong to the next cue. */
const LONGEST_PAUSE_SECONDS = 1.5;

/** A segment that was read from a cue stays that cue. */
export function cuesOf({ segments, duration }: Transcript, maxLineChars: number): Cue[] {
  const cues = segments.flatMap((segment) =>
    segment.cue || segment.words.length === 0 ? segment : laidOut(segment, maxLineChars),
  );
  return cues.map((cue, index) => {
    const room = cues.at(index + 1)?.start ?? duration;
    return { ...cue, end: Math.max(cue.end, Math.min(cue.start + SHORTEST_SECONDS, room)) };
  });
}

function laidOut(segment: Segment, maxLineChars: number): Cue[] {
  const fits = (words: readonly SpacedWord[]): boolean =>
    words[words.length - 1].end - words[0].start <= LONGEST_SECONDS &&
    words.length <= 2 * maxLineChars &&
    words.every(({ start }, index) => index === 0 || start - words[index - 1].end <= LONGEST_PAUSE_SECONDS) &&
    linesOf(words, maxLineChars) !== undefined;
  return phrasesOf(spacedWords(segment), fits).map((words) => ({
    start: words[0].start,
    end: words[words.length - 1].end,
    text: linesOf(words, maxLineChars)?.join("\n") ?? textOf(words),
  }));
}

/** One line, or the two that are most alike in length. `undefined` if two are not enough. */
function linesOf(words: readonly SpacedWord[], maxLineChars: number): string[] | undefined {
  const width = (lines: readonly string[]): number => Math.max(...lines.map((line) => [...line].length));
  const whole = [textOf(words)];
  if (width(whole) <= maxLineChars) return whole;
  const pairs = words.slice(1).map((_, index) => [words.slice(0, index + 1), words.slice(index + 1)].map(textOf));
  return pairs.filter((lines) => width(lines) <= maxLineChars).sort((a, b) => width(a) - width(b))[0];
}
