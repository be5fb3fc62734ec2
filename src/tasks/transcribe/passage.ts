import { clamp, joinArrays, maxBy, mean, runsOf, sum } from "../../core/arrays.js";
import { SPEECH_FRAME_SECONDS } from "../../models/capabilities.js";
import { rounded, type Span } from "../../text/transcript.js";
import { CLEAR_SPEECH, framesIn, SPEECH, SpeechRuns, SURE_SPEECH } from "../detect-speech/speech-runs.js";

/** One VAD frame. */
export interface Frame {
  /** Counted from the start of the recording. */
  readonly index: number;
  readonly samples: Float32Array;
  /** The probability of speech. */
  readonly speech: number;
  /** The variance of the samples, which excludes any DC offset. */
  readonly power: number;
}

/** The speech levels that models are trained on, in dBFS. Speech within them gets no gain. */
const USUAL_LEVEL = { min: -32, max: -12 };
/** An utterance is amplified to within this of its passage's level, unless it is not speech, such as a breath. */
const MAX_DECIBELS_BELOW = 8;
/** A forced cut goes in the quietest window of this length, which is longer than a stop's closure. */
const CUT_SECONDS = 0.16;

/**
 * One chunk of model input: speech, with long silence, noise and music removed. Times count from its own start, over
 * the frames that it keeps.
 */
export class Passage {
  readonly span: Span;
  /** The points at which it can be cut without harm: the middle of each pause. */
  readonly pauses: (Span & { middle: number })[];
  private readonly sureRuns: Span[];

  /** With `trustsWords`, words are kept wherever the VAD reaches `SPEECH`, whatever their scores. */
  constructor(
    private readonly frames: readonly Frame[],
    readonly trustsWords = false,
  ) {
    this.span = { start: 0, end: frames.length * SPEECH_FRAME_SECONDS };
    const { runs } = new SpeechRuns().push(frames.map(({ speech }) => speech));
    this.sureRuns = runs.filter(({ maxProbability }) => trustsWords || maxProbability > SURE_SPEECH);
    this.pauses = runs.slice(1).map(({ start: end }, index) => {
      const { end: start } = runs[index];
      return { start, end, middle: framesIn((start + end) / 2) * SPEECH_FRAME_SECONDS };
    });
  }

  /** Its start, as a passage of its own. */
  before(seconds: number): Passage {
    return new Passage(this.frames.slice(0, framesIn(seconds)), this.trustsWords);
  }

  /** A span in parts, cut at its pauses. */
  utterancesIn({ start, end }: Span): Span[] {
    const cuts = this.pauses.filter((pause) => pause.start > start && pause.end < end).map(({ middle }) => middle);
    return [start, ...cuts].map((from, index) => ({ start: from, end: cuts[index] ?? end }));
  }

  /** A span in two at its longest pause with `seconds` of speech on each side, or whole if there is none. */
  dividedAtPause({ start, end }: Span, seconds: number): Span[] {
    const partsAt = (cut: number): Span[] => [
      { start, end: cut },
      { start: cut, end },
    ];
    const pauses = this.pauses.filter(
      ({ middle }) =>
        middle > start && middle < end && partsAt(middle).every((part) => this.secondsOfSpeechIn(part) >= seconds),
    );
    return pauses.length > 0 ? partsAt(maxBy(pauses, (pause) => pause.end - pause.start).middle) : [{ start, end }];
  }

  /** The VAD's probability for each frame. */
  speechIn(span: Span): number[] {
    return this.framesOf(span).map(({ speech }) => speech);
  }

  secondsOfSpeechIn(span: Span): number {
    return this.speechIn(span).filter((speech) => speech > SPEECH).length * SPEECH_FRAME_SECONDS;
  }

  secondsOfSureSpeechIn({ start, end }: Span): number {
    const shared = this.sureRuns.map((run) => ({ start: Math.max(run.start, start), end: Math.min(run.end, end) }));
    return sum(shared.map((span) => (span.start < span.end ? this.secondsOfSpeechIn(span) : 0)));
  }

  /** A span's samples, level-normalised as a whole and then for each quiet utterance. */
  samplesOf(span: Span): Float32Array {
    const level = levelOf(this.framesOf(span));
    const gain = clamp(level, USUAL_LEVEL.min, USUAL_LEVEL.max) - level;
    const samples = joinArrays(
      Float32Array,
      this.framesOf(span).map((frame) => frame.samples),
    );
    let end = 0;
    for (const frames of this.utterancesIn(span).map((utterance) => this.framesOf(utterance))) {
      const [start, isVoice] = [end, frames.some(({ speech }) => speech > CLEAR_SPEECH)];
      end += sum(frames.map((frame) => frame.samples.length));
      amplify(
        samples.subarray(start, end),
        gain + (isVoice ? Math.max(level - MAX_DECIBELS_BELOW - levelOf(frames), 0) : 0),
      );
    }
    return samples;
  }

  /** Where to cut speech that has no pause. */
  quietestIn({ start, end }: Span): number {
    const times = Array.from({ length: framesIn(end - start) + 1 }, (_, step) => framesIn(start) + step);
    const powerAround = (time: number): number =>
      mean(this.framesOf({ start: time - CUT_SECONDS / 2, end: time + CUT_SECONDS / 2 }).map(({ power }) => power));
    return maxBy(
      times.map((frame) => frame * SPEECH_FRAME_SECONDS),
      (time) => -powerAround(time),
    );
  }

  /** With `whole`, the result may cover audio that was removed. Otherwise it is the longest contiguous part. */
  toRecordingTime({ start, end }: Span, whole = false): Span {
    const last = this.frames.length - 1;
    const [first, after] = [
      Math.min(Math.floor(start / SPEECH_FRAME_SECONDS), last),
      Math.ceil(end / SPEECH_FRAME_SECONDS),
    ];
    const positions = Array.from({ length: Math.max(Math.min(after, last + 1) - first, 1) }, (_, step) => first + step);
    const shiftAt = (position: number): number => this.frames[position].index - position;
    const parts = runsOf(positions, (position, before) => whole || shiftAt(position) === shiftAt(before));
    const part = maxBy(parts, ({ length }) => length);
    const [from, to] = [part[0], part[part.length - 1]];
    return {
      start: rounded(Math.max(start, from * SPEECH_FRAME_SECONDS) + shiftAt(from) * SPEECH_FRAME_SECONDS),
      end: rounded(Math.min(end, (to + 1) * SPEECH_FRAME_SECONDS) + shiftAt(to) * SPEECH_FRAME_SECONDS),
    };
  }

  private framesOf({ start, end }: Span): Frame[] {
    return this.frames.slice(Math.max(framesIn(start), 0), framesIn(end));
  }
}

/** The mean power of some frames, weighted by their speech probability, in dBFS. */
function levelOf(frames: readonly Frame[]): number {
  const weight = sum(frames.map(({ speech }) => speech));
  return 10 * Math.log10(sum(frames.map(({ power, speech }) => power * speech)) / weight);
}

function amplify(samples: Float32Array, decibels: number): void {
  if (decibels === 0 || !Number.isFinite(decibels)) return;
  const gain = 10 ** (decibels / 20);
  // Audio next to a quiet voice may be loud enough to clip.
  for (let index = 0; index < samples.length; index++) samples[index] = clamp(samples[index] * gain, -1, 1);
}
