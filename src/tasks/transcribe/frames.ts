/** From a stream of samples to the VAD's frames, and the choice of those that reach a recogniser. */
import { isSilent } from "../../audio/loudness.js";
import { joinArrays } from "../../core/arrays.js";
import { SPEECH_FRAME_SECONDS, type SpeechDetector } from "../../models/capabilities.js";
import { createSpeechDetector } from "../../models/load.js";
import { framesIn, MAYBE_SPEECH, SPEECH } from "../detect-speech/speech-runs.js";
import type { Frame } from "./passage.js";

/** The padding on each side of speech: the VAD's pre-roll and hangover. */
export const MARGIN_SECONDS = 0.6;
/** A recording this short is an isolated word. Without context, a model scores it as low as noise. */
const MAX_CLIP_SECONDS = 1.5;
/** No word is shorter, and Whisper would make one up. */
const MIN_WORD_SECONDS = 0.1;

export const maybeSpeech = ({ speech }: Frame): boolean => speech > MAYBE_SPEECH;

export class FrameScorer {
  /** How many it has given as final. */
  count = 0;
  private readonly detector: SpeechDetector;
  /** The samples of the frames that the VAD has yet to score. They are joined only when it does. */
  private waiting: Float32Array[] = [];

  /** With `keepsAll`, everything but silence counts as speech. */
  constructor(
    private readonly sampleRate: number,
    private readonly keepsAll = false,
    blockFrames?: number,
  ) {
    this.detector = createSpeechDetector(sampleRate, blockFrames);
  }

  /** Gives the frames that are final. It keeps the array, which must not change. */
  push(samples: Float32Array): Frame[] {
    this.waiting.push(samples);
    return this.take(this.detector.push(samples));
  }

  /** The frames that are not final yet, with provisional scores. */
  peek(): Frame[] {
    return this.framesOf(this.detector.peek());
  }

  /** Gives the rest, and whether the whole recording is an isolated word. */
  finish(): { frames: Frame[]; isClip: boolean } {
    const frames = this.take(this.detector.finish());
    const isEmpty = this.count <= framesIn(MIN_WORD_SECONDS);
    return { frames: isEmpty ? [] : frames, isClip: this.count <= framesIn(MAX_CLIP_SECONDS) };
  }

  private take(probabilities: readonly number[]): Frame[] {
    const frames = this.framesOf(probabilities);
    if (frames.length > 0) this.waiting = [this.waiting[0].subarray(this.offsetOf(probabilities.length))];
    this.count += probabilities.length;
    return frames;
  }

  private framesOf(probabilities: readonly number[]): Frame[] {
    if (probabilities.length === 0) return [];
    this.waiting = [joinArrays(Float32Array, this.waiting)];
    return probabilities.flatMap((detected, step) => {
      const samples = this.waiting[0].subarray(this.offsetOf(step), this.offsetOf(step + 1));
      if (samples.length === 0) return [];
      const speech = this.keepsAll && !isSilent(samples) ? Math.max(detected, SPEECH) : detected;
      return { index: this.count + step, samples, speech, power: varianceOf(samples) };
    });
  }

  /** Where a frame starts among the waiting samples. */
  private offsetOf(step: number): number {
    const startOf = (frame: number): number => Math.round(frame * SPEECH_FRAME_SECONDS * this.sampleRate);
    return startOf(this.count + step) - startOf(this.count);
  }
}

/** Passes the frames that are near speech. */
export class SpeechGate {
  /** Those since the latest speech. */
  quietFrames = Infinity;
  /** The latest non-speech frames, which pass only if speech follows. */
  private preRoll: Frame[] = [];

  pass(frame: Frame): Frame[] {
    const margin = framesIn(MARGIN_SECONDS);
    this.quietFrames = maybeSpeech(frame) ? 0 : this.quietFrames + 1;
    if (this.quietFrames <= margin) return [...this.preRoll.splice(0), frame];
    this.preRoll = [...this.preRoll.slice(1 - margin), frame];
    return [];
  }
}

function varianceOf(samples: Float32Array): number {
  let [total, squares] = [0, 0];
  for (let index = 0; index < samples.length; index++) {
    total += samples[index];
    squares += samples[index] * samples[index];
  }
  return Math.max(squares / samples.length - (total / samples.length) ** 2, 0);
}
