import { numberBetween, wholeNumber } from "../../core/options.js";
import { MAX_RATE, MIN_RATE } from "../../media/track.js";

export const PAUSE_SECONDS = { min: 0.2, default: 0.5, max: 10 };

export const LIVE_OPTIONS = {
  /** Of the samples that are pushed. */
  sampleRate: wholeNumber(MIN_RATE, MAX_RATE, "the samples a second"),
  /** The seconds of quiet that end an utterance. The default is 0.5. */
  pauseSeconds: numberBetween(
    PAUSE_SECONDS.min,
    PAUSE_SECONDS.max,
    "the seconds of quiet that end an utterance (default: 0.5)",
  ),
};
