/** From the VAD's frame probabilities to runs of speech. */
import { SPEECH_FRAME_SECONDS } from "../../models/capabilities.js";
import type { Span } from "../../text/transcript.js";

/** VAD thresholds: for a frame to go to the recogniser, for it to count as speech, and for a run's maximum. */
export const [MAYBE_SPEECH, SPEECH, CLEAR_SPEECH] = [0.4, 0.5, 0.9];
/** Music can score fairly high for a long time, but a run of speech reaches this. */
export const SURE_SPEECH = 0.995;
/** Above this the recogniser cannot overrule the VAD: the words may be wrong, but something was said. */
export const CERTAIN_SPEECH = 0.999;
/** A shorter silence is part of the speech. */
export const MIN_PAUSE_SECONDS = 0.2;

export const framesIn = (seconds: number): number => Math.round(seconds / SPEECH_FRAME_SECONDS);

/** Thresholds a stream of frame probabilities, and merges the frames into runs that are separated by pauses. */
export class SpeechRuns {
  readonly runs: (Span & { maxProbability: number })[] = [];
  private frame = 0;
  private lastSpeech = -Infinity;

  push(probabilities: readonly number[]): this {
    for (const probability of probabilities) {
      const frame = this.frame++;
      if (probability <= MAYBE_SPEECH) continue;
      if (frame - this.lastSpeech > framesIn(MIN_PAUSE_SECONDS))
        this.runs.push({ start: frame * SPEECH_FRAME_SECONDS, end: 0, maxProbability: 0 });
      const run = this.runs[this.runs.length - 1];
      run.end = (frame + 1) * SPEECH_FRAME_SECONDS;
      run.maxProbability = Math.max(run.maxProbability, probability);
      this.lastSpeech = frame;
    }
    return this;
  }
}
