/** What transcribing with a CTC model and with Whisper have in common. */
import type { Supervision } from "../core/supervision.js";
import type { Track } from "../media/track.js";
import type { Segment } from "../text/transcript.js";

export interface Recognition extends Supervision {
  channel?: number;
  onSegment?: (segment: Segment) => void;
}

export function reportProgress({ onProgress }: Supervision, { duration }: Track, done: number): void {
  onProgress?.({ stage: "transcribe", done, total: duration === undefined ? undefined : Math.max(duration, done) });
}
