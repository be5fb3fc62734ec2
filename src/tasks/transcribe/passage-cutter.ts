import { isSilent } from "../../audio/loudness.js";
import { joinArrays, maxBy } from "../../core/arrays.js";
import { type PassageSizes, SPEECH_FRAME_SECONDS, type SpeechDetector } from "../../models/capabilities.js";
import { createSpeechDetector } from "../../models/load.js";
import { framesIn, MAYBE_SPEECH, SPEECH } from "../detect-speech/speech-runs.js";
import { type Frame, Passage } from "./passage.js";

/** The padding on each side of speech: the VAD's pre-roll and hangover. */
const MARGIN_SECONDS = 0.6;
/** A recording this short is an isolated word. Without context, a model scores it as low as noise. */
const MAX_CLIP_SECONDS = 1.5;
/** No word is shorter, and Whisper would make one up. */
const MIN_WORD_SECONDS = 0.1;
/** A passage that is not full waits this long for more speech. */
const MAX_WAIT_SECONDS = 30;
/** A pause is sought past this share of a passage, since a model may take as long for a short one as for a full one. */
const MIN_FILL = 0.6;
/** A cut's score, in seconds of pause: the bonus for a full passage, and the cap on the pause's own length. */
const CUT_SCORE = { fill: 2, maxPause: 1 };

/** VAD segmentation: finds the speech in a stream of samples, and packs it into passages that end at pauses. */
export class PassageCutter {
  private readonly detector: SpeechDetector;
  /** The samples of the frames that the VAD has yet to score. */
  private waiting: Float32Array = new Float32Array();
  /** Those that came since it last scored any. They are joined only once. */
  private readonly pushed: Float32Array[] = [];
  private frameCount = 0;
  private lastSpeech = -Infinity;
  /** The latest non-speech frames, which are kept only if speech follows. */
  private preRoll: Frame[] = [];
  private readonly kept: Frame[] = [];

  /** With `keepsAll`, everything but silence counts as speech. */
  constructor(
    private readonly sampleRate: number,
    private readonly lengths: PassageSizes,
    private readonly keepsAll = false,
  ) {
    this.detector = createSpeechDetector(sampleRate);
  }

  /** All speech before this time has been emitted. */
  get settledSeconds(): number {
    return (this.kept[0]?.index ?? this.frameCount) * SPEECH_FRAME_SECONDS;
  }

  /** Gives the passages that these samples complete. It keeps the array, which must not change. */
  push(samples: Float32Array): Passage[] {
    this.pushed.push(samples);
    return this.detector.push(samples).flatMap((speech) => this.takeFrame(speech));
  }

  finish(): Passage[] {
    const passages = this.detector.finish().flatMap((speech) => this.takeFrame(speech));
    if (this.frameCount <= framesIn(MIN_WORD_SECONDS)) return [];
    return [...passages, ...this.release(this.kept.length, this.frameCount <= framesIn(MAX_CLIP_SECONDS))];
  }

  private takeFrame(detected: number): Passage[] {
    if (this.pushed.length > 0) this.waiting = joinArrays(Float32Array, [this.waiting, ...this.pushed.splice(0)]);
    const index = this.frameCount++;
    const [from, to] = [index, index + 1].map((frame) => Math.round(frame * SPEECH_FRAME_SECONDS * this.sampleRate));
    const samples = this.waiting.subarray(0, to - from);
    this.waiting = this.waiting.subarray(samples.length);
    if (samples.length === 0) return [];
    const speech = this.keepsAll && !isSilent(samples) ? Math.max(detected, SPEECH) : detected;
    const frame = { index, samples, speech, power: varianceOf(samples) };

    if (speech > MAYBE_SPEECH) this.lastSpeech = index;
    const [quietFrames, margin] = [index - this.lastSpeech, framesIn(MARGIN_SECONDS)];
    if (quietFrames <= margin) this.kept.push(...this.preRoll.splice(0), frame);
    else this.preRoll = [...this.preRoll.slice(1 - margin), frame];

    if (quietFrames > framesIn(MAX_WAIT_SECONDS)) return this.release(this.kept.length);
    return this.kept.length > framesIn(this.lengths.maxSeconds) ? this.release(framesIn(this.bestCut())) : [];
  }

  private bestCut(): number {
    const [passage, end] = [new Passage(this.kept), this.lengths.targetSeconds ?? this.lengths.maxSeconds];
    const pauses = passage.pauses.filter(({ middle }) => middle >= MIN_FILL * end && middle <= end);
    if (pauses.length === 0) return passage.quietestIn({ start: MIN_FILL * end, end });
    const scoreOf = (pause: Passage["pauses"][number]): number =>
      Math.min(pause.end - pause.start, CUT_SCORE.maxPause) + (CUT_SCORE.fill * pause.middle) / end;
    return maxBy(pauses, scoreOf).middle;
  }

  private release(frameCount: number, isClip = false): Passage[] {
    const frames = this.kept.splice(0, frameCount);
    return frames.some(({ speech }) => speech > MAYBE_SPEECH) ? [new Passage(frames, isClip || this.keepsAll)] : [];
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
