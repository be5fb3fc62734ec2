/** A transcript as cues, each shown for long enough to be read. */
import stringWidth from "string-width";
import { runsOf } from "../../core/arrays.js";
import type { CueSource, Segment, Span, Transcript } from "../transcript.js";
import { layOut, MAX_SECONDS, MIN_SECONDS } from "./layout.js";

export interface Cue extends Span {
  /** Plain, in lines. */
  readonly text: string;
  readonly cue?: CueSource;
}

/** An adult's reading speed. A full-width character is two columns. */
const COLUMNS_PER_SECOND = 20;

/** A segment that was read from a cue stays that cue. */
export function cuesOf({ segments, duration }: Transcript, maxLineChars: number): Cue[] {
  const isFixed = ({ cue, words }: Segment): boolean => cue !== undefined || words.length === 0;
  const cues = runsOf(segments, (segment, before) => isFixed(segment) === isFixed(before)).flatMap((run): Cue[] =>
    isFixed(run[0]) ? run : layOut(run, maxLineChars),
  );
  let freeFrom = 0;
  return cues.map((cue, index) => {
    const readingSeconds = Math.max(stringWidth(cue.text) / COLUMNS_PER_SECOND, MIN_SECONDS);
    const freeUntil = cues.at(index + 1)?.start ?? duration;
    const end = Math.max(cue.end, Math.min(cue.start + Math.min(readingSeconds, MAX_SECONDS), freeUntil));
    // A cue starts early only if it would otherwise show for less than `MIN_SECONDS`.
    const start = Math.min(cue.start, Math.max(end - MIN_SECONDS, freeFrom));
    freeFrom = end;
    return { ...cue, start, end };
  });
}
