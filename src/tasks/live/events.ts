import type { Segment, Warning } from "../../text/transcript.js";

/** The words since the last final text, as they seem so far. It replaces the last partial, and may have no words. */
export interface PartialEvent {
  type: "partial";
  segment: Segment;
}

/** Words that never change: a sentence, or a part of one. It also clears the last partial. */
export interface FinalEvent {
  type: "final";
  /** It has no words only if the event is there to end an utterance or to warn. */
  segment: Segment;
  /** Whether a pause follows, or the end of the audio. */
  endsUtterance: boolean;
  warnings: Warning[];
}

/** What `transcribeLive` gives. Times are seconds from the first sample. */
export type LiveEvent = PartialEvent | FinalEvent;
