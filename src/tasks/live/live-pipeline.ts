/**
 * The transcription pipeline on a sliding window: a few seconds of speech that is final, as context, and all that came
 * after. The window is read again as it grows. Words become final at a pause, or once enough speech follows them.
 */
import { clamp, maxBy } from "../../core/arrays.js";
import { SPEECH_FRAME_SECONDS } from "../../models/capabilities.js";
import type { Span, Warning } from "../../text/transcript.js";
import { framesIn } from "../detect-speech/speech-runs.js";
import { FrameScorer, MARGIN_SECONDS, maybeSpeech, SpeechGate } from "../transcribe/frames.js";
import { type Frame, Passage } from "../transcribe/passage.js";
import type { Reader, RecognizedPart } from "../transcribe/passage-reader.js";
import { type TimingOptions, timedPart } from "../transcribe/timed-part.js";
import type { LiveEvent } from "./events.js";
import { LiveText, NO_WORDS, type OpenWord, type Reading } from "./live-text.js";
import { PAUSE_SECONDS } from "./options.js";
import { cutAtPause, cutInSpeech, following, indexAfter, SHORT_PAUSE_SECONDS } from "./stitch.js";

export interface LivePipelineOptions extends TimingOptions {
  readonly speechDetection?: boolean;
  readonly pauseSeconds?: number;
  /** A translation has no word times to stitch by, so its windows are cut at pauses and do not overlap. */
  readonly translates?: boolean;
  readonly onEvent: (event: LiveEvent) => void;
}

/** In seconds: the left context, the age at which open speech is due to be final, and the right context that it gets. */
const WINDOW = { context: 4, due: 3.4, lookahead: 1.2 };
const DUE_TRANSLATION_SECONDS = 10;
/** The least new audio that is worth another partial. */
const PARTIAL_SECONDS = 0.3;
/** After this much quiet the window is read in full, so that the words are ready if it proves to be a pause. */
const LULL_SECONDS = 0.24;
/** The VAD holds on for up to this long past the end of a word. */
const HANGOVER_SECONDS = 0.2;
/** The VAD may yet find speech this far back. */
const REVISION_SECONDS = 1;
const VAD_BLOCK_FRAMES = 100;

const startOf = ({ index }: Frame): number => index * SPEECH_FRAME_SECONDS;
const endOf = (frame: Frame | undefined): number => (frame ? startOf(frame) + SPEECH_FRAME_SECONDS : 0);

/** Each call must have ended before the next. */
export class LivePipeline {
  private readonly scorer: FrameScorer;
  private readonly text: LiveText;
  private readonly maxSeconds: number;
  private readonly window: typeof WINDOW;
  private readonly pauseSeconds: number;
  /** The VAD's final frames, from the start of the context. */
  private frames: Frame[] = [];
  private seconds = 0;
  private lastRead = 0;
  /** The full reading that was made in the present lull. */
  private early: Reading | undefined;

  constructor(
    private readonly reader: Reader,
    private readonly options: LivePipelineOptions,
  ) {
    const { sampleRate, speechDetection, translates, pauseSeconds = PAUSE_SECONDS.default } = options;
    this.scorer = new FrameScorer(sampleRate, speechDetection === false, VAD_BLOCK_FRAMES);
    this.maxSeconds = reader.sizes.targetSeconds ?? reader.sizes.maxSeconds;
    this.pauseSeconds = pauseSeconds;
    const scale = Math.min(this.maxSeconds / (2 * (WINDOW.context + WINDOW.due)), 1);
    this.window = translates
      ? { context: 0, due: DUE_TRANSLATION_SECONDS * scale, lookahead: 0 }
      : { context: WINDOW.context * scale, due: WINDOW.due * scale, lookahead: WINDOW.lookahead * scale };
    this.text = new LiveText(this.window.context, pauseSeconds, options.onEvent);
  }

  /** The more that comes at once, the fewer readings it takes, so a slow machine catches up. */
  async push(samples: Float32Array): Promise<void> {
    const { sampleRate, queue } = this.options;
    for (let rest = samples; rest.length > 0; ) {
      const room = Math.max(
        this.text.seam.time - this.window.context + this.maxSeconds - this.seconds,
        SPEECH_FRAME_SECONDS,
      );
      const piece = rest.subarray(0, Math.ceil(room * sampleRate));
      rest = rest.subarray(piece.length);
      this.seconds += piece.length / sampleRate;
      const provisional = await queue.enqueue(() => {
        this.frames.push(...this.scorer.push(piece));
        return this.scorer.peek();
      });
      await this.advance([...this.frames, ...provisional], rest.length > 0);
      const first = framesIn(this.text.seam.time - this.window.context);
      this.frames = this.frames.filter(({ index }) => index >= first);
    }
  }

  async finish(): Promise<void> {
    const { frames, isClip } = await this.options.queue.enqueue(() => this.scorer.finish());
    const all = [...this.frames, ...frames];
    const speech = this.openSpeechIn(all);
    const reading = speech ? await this.read(this.passageOf(all, speech, isClip)) : NO_WORDS;
    this.text.settle(reading, { time: this.seconds, isPause: true });
  }

  /** With `isFull`, the window has no room for more, so the seam must move. */
  private async advance(frames: readonly Frame[], isFull: boolean): Promise<void> {
    const { text, window, pauseSeconds } = this;
    const [speech, now] = [this.openSpeechIn(frames), endOf(frames.at(-1))];
    const { early } = this;
    this.early = undefined;
    if (!speech) {
      const time = now - Math.min(REVISION_SECONDS, window.due);
      return text.settle(NO_WORDS, { time, isPause: now - text.end >= pauseSeconds });
    }
    if (early && speech.end > this.lastRead - LULL_SECONDS / 2) {
      this.settleBeforeResumption(early, frames);
      return await this.advance(frames, isFull);
    }
    const passage = this.passageOf(frames, speech);
    const quiet = now - clamp(early?.words.at(-1)?.end ?? Infinity, speech.end - HANGOVER_SECONDS, speech.end);
    const age = now - speech.start;
    const isDue = isFull || age >= window.due;

    // A pause, or with a long `pauseSeconds` as much of one as the window keeps.
    if (quiet >= pauseSeconds || (isDue && quiet >= MARGIN_SECONDS)) {
      const reading = early ?? (await this.read(passage));
      const time = Math.max(speech.end + LULL_SECONDS / 2, reading.words.at(-1)?.end ?? 0);
      return text.settle(reading, { time, isPause: quiet >= pauseSeconds });
    }
    // A lull, which may become a pause.
    if (!isFull && (early || (quiet >= LULL_SECONDS && age < window.due + LULL_SECONDS))) {
      this.early = early ?? (await this.read(passage));
      return text.show(this.early.words);
    }
    if (isDue && (await this.settleUnbroken(passage, { start: speech.start, end: now }, isFull))) return;
    if (this.seconds - this.lastRead >= PARTIAL_SECONDS) await this.showPartial(passage, now);
  }

  /** Speech has come since the early reading. That still counts if it came after a pause. */
  private settleBeforeResumption(early: Reading, frames: readonly Frame[]): void {
    const resumed = frames.find((frame) => maybeSpeech(frame) && endOf(frame) > this.lastRead - LULL_SECONDS / 2);
    const end = early.words.at(-1)?.end ?? Infinity;
    const gap = endOf(resumed) - end;
    if (gap >= SHORT_PAUSE_SECONDS) this.text.settle(early, { time: end + gap / 2, isPause: gap >= this.pauseSeconds });
  }

  /**
   * It also settles the words before a pause that went by during the last reading, or that only they show, such as one
   * with a breath in it.
   */
  private async showPartial(passage: Passage, now: number): Promise<void> {
    const { text, pauseSeconds } = this;
    const hasPassedPause = passage.pauses
      .map((pause) => passage.toRecordingTime(pause, true))
      .some(({ start, end }) => start > text.seam.time && end > this.lastRead && end - start >= LULL_SECONDS);
    if (!hasPassedPause) {
      const { words } = await this.draft(passage);
      text.show(words);
      if (!cutAtPause(words, now, pauseSeconds)) return;
    }
    const reading = await this.read(passage);
    const cut = cutAtPause(reading.words, now, pauseSeconds);
    if (cut && !this.options.translates) text.settle(reading, cut);
    else text.show(reading.words);
  }

  /** Makes the older part of the open speech final, if it can be divided. */
  private async settleUnbroken(passage: Passage, open: Span, isFull: boolean): Promise<boolean> {
    if (!this.options.translates) {
      const reading = await this.read(passage);
      const cuts = [
        cutInSpeech(reading.words, open, this.window.lookahead, isFull),
        cutAtPause(reading.words, open.end, this.pauseSeconds) ?? [],
      ].flat();
      this.text.settle(
        reading,
        maxBy(cuts, ({ time }) => time),
      );
      return true;
    }
    const { end } = passage.span;
    const cut = passage.pauses.at(-1)?.middle ?? (isFull ? passage.quietestIn({ start: end / 2, end }) : undefined);
    if (cut === undefined) return false;
    const head = passage.before(cut);
    this.text.settle(await this.read(head), { time: head.toRecordingTime(head.span, true).end, isPause: false });
    return true;
  }

  /** From the first to the last frame of speech past the seam. */
  private openSpeechIn(frames: readonly Frame[]): Span | undefined {
    const speech = frames.filter((frame) => maybeSpeech(frame) && frame.index >= framesIn(this.text.seam.time));
    return speech.length > 0 ? { start: startOf(speech[0]), end: endOf(speech.at(-1)) } : undefined;
  }

  /** The window, which starts between two words. */
  private passageOf(frames: readonly Frame[], speech: Span, isClip = false): Passage {
    const { time, before } = this.text.seam;
    const first = before.findIndex(({ start }) => start >= speech.start - this.window.context);
    const start = first < 0 ? time : Math.max(before[first - 1]?.end ?? 0, before[first].start - MARGIN_SECONDS);
    const gate = new SpeechGate();
    const kept = frames.flatMap((frame) => (frame.index >= framesIn(start) ? gate.pass(frame) : []));
    return new Passage(kept.slice(-framesIn(this.maxSeconds)), isClip || this.options.speechDetection === false);
  }

  private async read(passage: Passage): Promise<Reading> {
    const parts: RecognizedPart[] = [];
    for await (const part of this.reader.read([passage])) parts.push(part);
    return this.readingOf(parts, this.options);
  }

  private async draft(passage: Passage): Promise<Reading> {
    return this.readingOf([await this.reader.draft(passage)], { ...this.options, aligner: undefined });
  }

  private async readingOf(parts: readonly RecognizedPart[], timing: TimingOptions): Promise<Reading> {
    const [words, warnings]: [OpenWord[], Warning[]] = [[], []];
    for (const part of parts) {
      const timed = await timedPart(part, { ...timing, known: this.text.seam.before });
      for (const segment of timed.groups) {
        const group = { language: part.language };
        words.push(...segment.map((word) => ({ ...word, group })));
      }
      warnings.push(...timed.warnings);
    }
    this.lastRead = this.seconds;
    const first = this.options.translates ? 0 : indexAfter(words, this.text.seam);
    return { words: following(words.slice(first), this.text.seam.before.at(-1), parts[0].style.punctuates), warnings };
  }
}
