import type { Supervision } from "../core/supervision.js";
import type { Track } from "../media/track.js";

/** What a task on one recording is given in the engine. */
export interface TrackContext extends Supervision {
  readonly channel?: number;
}

export function reportProgress({ onProgress }: Supervision, { duration }: Track, done: number): void {
  onProgress?.({ stage: "transcribe", done, total: duration === undefined ? undefined : Math.max(duration, done) });
}
