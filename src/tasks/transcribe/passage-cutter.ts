import { maxBy } from "../../core/arrays.js";
import { type PassageSizes, SPEECH_FRAME_SECONDS } from "../../models/capabilities.js";
import { framesIn } from "../detect-speech/speech-runs.js";
import { FrameScorer, maybeSpeech, SpeechGate } from "./frames.js";
import { type Frame, Passage } from "./passage.js";

/** A passage that is not full waits this long for more speech. */
const MAX_WAIT_SECONDS = 30;
/** A pause is sought past this share of a passage, since a model may take as long for a short one as for a full one. */
const MIN_FILL = 0.6;
/** A cut's score, in seconds of pause: the bonus for a full passage, and the cap on the pause's own length. */
const CUT_SCORE = { fill: 2, maxPause: 1 };

/** VAD segmentation: finds the speech in a stream of samples, and packs it into passages that end at pauses. */
export class PassageCutter {
  private readonly scorer: FrameScorer;
  private readonly gate = new SpeechGate();
  private readonly kept: Frame[] = [];

  /** With `keepsAll`, everything but silence counts as speech. */
  constructor(
    sampleRate: number,
    private readonly lengths: PassageSizes,
    private readonly keepsAll = false,
  ) {
    this.scorer = new FrameScorer(sampleRate, keepsAll);
  }

  /** All speech before this time has been emitted. */
  get settledSeconds(): number {
    return (this.kept[0]?.index ?? this.scorer.count) * SPEECH_FRAME_SECONDS;
  }

  /** Gives the passages that these samples complete. It keeps the array, which must not change. */
  push(samples: Float32Array): Passage[] {
    return this.scorer.push(samples).flatMap((frame) => this.take(frame));
  }

  finish(): Passage[] {
    const { frames, isClip } = this.scorer.finish();
    const passages = frames.flatMap((frame) => this.take(frame));
    return [...passages, ...this.release(this.kept.length, isClip)];
  }

  private take(frame: Frame): Passage[] {
    this.kept.push(...this.gate.pass(frame));
    if (this.gate.quietFrames > framesIn(MAX_WAIT_SECONDS)) return this.release(this.kept.length);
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
    return frames.some(maybeSpeech) ? [new Passage(frames, isClip || this.keepsAll)] : [];
  }
}
