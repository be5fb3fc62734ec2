/** Times are seconds from the start of the audio, and scores run from 0 to 1. */
export interface Word {
  word: string;
  start: number;
  end: number;
  score: number;
}

/** Words between two pauses. */
export interface Segment {
  text: string;
  start: number;
  end: number;
  score: number;
  words: Word[];
}

/** A stretch of the audio whose result is doubtful. */
export interface Warning {
  code: string;
  message: string;
  start: number;
  end: number;
}

/** What is said in a recording, and when. */
export interface Transcript {
  text: string;
  duration: number;
  segments: Segment[];
  warnings: Warning[];
}

/** To milliseconds or thousandths, which is finer than any model, and keeps JSON readable. */
export function rounded(value: number): number {
  return Math.round(value * 1000) / 1000;
}

export function segmentOf(words: Word[]): Segment {
  return {
    text: words.map(({ word }) => word).join(" "),
    start: words[0].start,
    end: words[words.length - 1].end,
    score: rounded(words.reduce((total, { score }) => total + score, 0) / words.length),
    words,
  };
}

export function transcriptOf(segments: Segment[], duration: number): Transcript {
  return { text: segments.map(({ text }) => text).join(" "), duration: rounded(duration), segments, warnings: [] };
}
