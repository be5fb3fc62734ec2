/** From the detector's probabilities to stretches of speech. */
import { SPEECH_FRAME_SECONDS } from "../../models/capabilities.js";
import type { Span } from "../../text/transcript.js";

/** Probabilities: what goes to the recogniser, what counts as speech, and what a run must reach to be a voice. */
export const [MAYBE_SPEECH, SPEECH, CLEAR_SPEECH] = [0.4, 0.5, 0.9];
/** Music can hold the detector in doubt for long, but a run of speech reaches this. */
export const SURE_SPEECH = 0.995;
/** Above this the detector is not overruled: the words may be wrong, but something was said. */
export const CERTAIN_SPEECH = 0.999;
/** A shorter silence is part of the speech. */
export const MIN_PAUSE_SECONDS = 0.2;

export const framesIn = (seconds: number): number => Math.round(seconds / SPEECH_FRAME_SECONDS);

/** Takes the probability of each frame in turn, and keeps the stretches that lie between pauses. */
export class SpeechRuns {
  readonly runs: (Span & { peak: number })[] = [];
  private frame = 0;
  private lastSpeech = -Infinity;

  push(probabilities: readonly number[]): this {
    for (const probability of probabilities) {
      const frame = this.frame++;
      if (probability <= MAYBE_SPEECH) continue;
      if (frame - this.lastSpeech > framesIn(MIN_PAUSE_SECONDS))
        this.runs.push({ start: frame * SPEECH_FRAME_SECONDS, end: 0, peak: 0 });
      const run = this.runs[this.runs.length - 1];
      run.end = (frame + 1) * SPEECH_FRAME_SECONDS;
      run.peak = Math.max(run.peak, probability);
      this.lastSpeech = frame;
    }
    return this;
  }
}
