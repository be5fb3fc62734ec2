/** An interval of time, in seconds. */
export interface Span {
  start: number;
  end: number;
}

/** Times are seconds from the start of the audio, and scores run from 0 to 1. */
export interface Word {
  word: string;
  start: number;
  end: number;
  score: number;
  /** Set if the model cannot spell the word or did not detect it, so that its times come from its neighbours'. */
  estimated?: true;
  /**
   * What it was aligned as, if it is a number, a symbol or an abbreviation, or has a letter that the model lacks. It is
   * empty for a note or a mark that was not said.
   */
  spoken?: string;
}

export interface SpacedWord extends Word {
  /** The separator before it in the text, which is empty within Chinese, for example. */
  readonly space: string;
}

/** A sentence or a cue. From a CTC model, which writes no punctuation, the words between two pauses. */
export interface Segment {
  text: string;
  start: number;
  end: number;
  score: number;
  words: Word[];
  /** The spoken language, if the model identifies languages. */
  language?: string;
  cue?: CueSource;
}

/** A cue as its file had it, so that it can be written again with new times. */
export interface CueSource {
  format: "srt" | "vtt" | "ass";
  /** Its text, with its tags. */
  markup: string;
  /** In VTT and ASS, what stands above its times: its name, notes and styles, and for the first cue the header. */
  lead?: string;
  /** In VTT and ASS, what comes after the last cue. */
  tail?: string;
  /** What follows its times, such as a position. In ASS, its other fields, with "Start" and "End" for the times. */
  settings?: string;
}

/** An interval of the audio whose result is unreliable. */
export interface Warning {
  code:
    | "TEXT_MISMATCH"
    | "UNSPOKEN_TEXT"
    | "UNMATCHED_AUDIO"
    | "UNTRANSCRIBED_SPEECH"
    | "NOT_ALIGNED"
    | "LOW_SCORE"
    | "UNKNOWN_LANGUAGE";
  message: string;
  start: number;
  end: number;
}

/** What is said in a recording, and when. */
export interface Transcript {
  text: string;
  /** The language that was given, or the one with the most speech. */
  language?: string;
  duration: number;
  segments: Segment[];
  warnings: Warning[];
  /** The name or folder of the model that wrote most of the text. An alignment has none. */
  model?: string;
}

/** To milliseconds or thousandths, which is finer than any model, and keeps JSON readable. */
export function rounded(value: number): number {
  return Math.round(value * 1000) / 1000;
}

/** From the first to the last. There must be one. */
export const spanOf = (spans: readonly Span[]): Span => ({ start: spans[0].start, end: spans[spans.length - 1].end });

export const middleOf = ({ start, end }: Span): number => (start + end) / 2;

/** Judged by the midpoint, so that a span lies in only one of two adjacent spans. */
export const isWithin = (span: Span, { start, end }: Span): boolean => middleOf(span) >= start && middleOf(span) < end;

export function shifted<Timed extends Span>(timed: Timed, seconds: number): Timed {
  return { ...timed, start: timed.start + seconds, end: timed.end + seconds };
}

/** Offsets all times by `seconds`, for a transcript of a part of a longer recording. */
export function shiftedTranscript(transcript: Transcript, seconds: number): Transcript {
  const moved = <Timed extends Span>(timed: Timed): Timed => ({
    ...timed,
    start: rounded(timed.start + seconds),
    end: rounded(timed.end + seconds),
  });
  return {
    ...transcript,
    duration: rounded(transcript.duration + seconds),
    segments: transcript.segments.map((segment) => ({ ...moved(segment), words: segment.words.map(moved) })),
    warnings: transcript.warnings.map(moved),
  };
}

/** Its score is the mean over `scored`. */
export function segmentOf(text: string, words: Word[], scored: readonly Word[] = words): Segment {
  const score = rounded(scored.reduce((total, word) => total + word.score, 0) / Math.max(scored.length, 1));
  return { text, ...spanOf(words), score, words };
}

/** What separates a segment from the next. Chinese and Japanese put no space after their own marks. */
export const spaceAfter = (text: string): string => (/[。！？，、]$/.test(text) ? "" : " ");

export function transcriptOf(
  segments: Segment[],
  duration: number,
  language?: string,
  warnings: Warning[] = [],
): Transcript {
  const text = segments
    .map((segment) => segment.text + spaceAfter(segment.text))
    .join("")
    .trimEnd();
  return { text, ...(language && { language }), duration: rounded(duration), segments, warnings };
}
