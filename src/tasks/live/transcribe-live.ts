import { Condition } from "../../core/condition.js";
import { invalidArgument, OssicleError } from "../../core/errors.js";
import { type OptionsOf, parseOptions } from "../../core/options.js";
import { runInEngine } from "../../engine/client.js";
import type { TaskEngine } from "../calls.js";
import { printNotice, type TranscribeOptions, Transcriber } from "../transcribe/transcribe.js";
import type { LiveEvent } from "./events.js";
import { LIVE_OPTIONS } from "./options.js";
import { SampleQueue } from "./sample-queue.js";

/** The options of `transcribeLive`: the rate of the samples, and those of `transcribe` that apply to a stream. */
export interface LiveOptions extends Omit<TranscribeOptions, "channel" | "onSegment">, OptionsOf<typeof LIVE_OPTIONS> {
  /** Of the samples that are pushed. */
  sampleRate: number;
}

/**
 * Transcribes mono audio as it arrives. It resolves once the model is loaded.
 *
 * @example
 * const live = await transcribeLive({ sampleRate: 16_000 });
 * live.push((await readAudio("talk.mp3", { sampleRate: 16_000 })).samples);
 * live.end();
 * for await (const { type, segment } of live) if (type === "final") console.log(segment.text);
 */
export async function transcribeLive(options: LiveOptions): Promise<LiveTranscription> {
  const { sampleRate, pauseSeconds } = parseOptions("transcribeLive", LIVE_OPTIONS, Object(options));
  if (!sampleRate) throw invalidArgument("transcribeLive: sampleRate", LIVE_OPTIONS.sampleRate.expected, undefined);
  const transcriber = new Transcriber("transcribeLive", options, Object.keys(LIVE_OPTIONS));
  return await LiveTranscription.start(transcriber, { ...options, sampleRate, pauseSeconds });
}

/**
 * Takes samples, and gives events to `for await`. Leaving that loop early cancels it.
 *
 * @example
 * const live = await transcribeLive({ sampleRate: 48_000 });
 * live.push(new Int16Array(4800));
 * live.end();
 */
export class LiveTranscription implements AsyncIterable<LiveEvent>, Disposable {
  private readonly samples: SampleQueue;
  private readonly events: LiveEvent[] = [];
  private readonly changes = new Condition();
  private readonly disposal = new AbortController();
  private readonly finished: Promise<void>;
  private isFinished = false;
  private isEnded = false;

  private constructor(transcriber: Transcriber, options: LiveOptions, onReady: () => void) {
    this.samples = new SampleQueue(options.sampleRate);
    this.finished = this.run(transcriber, options, onReady);
  }

  /** It disposes of the transcriber. @internal */
  static start(transcriber: Transcriber, options: LiveOptions): Promise<LiveTranscription> {
    return new Promise((resolve, reject) => {
      const live: LiveTranscription = new LiveTranscription(transcriber, options, () => resolve(live));
      // This also marks a later failure as handled, until the events are read.
      live.finished.catch(reject);
    });
  }

  /**
   * Adds samples, which are copied: floats from -1 to 1, or 16-bit integers. After a failure they are ignored.
   *
   * @example
   * const live = await transcribeLive({ sampleRate: 48_000 });
   * live.push(new Float32Array(128));
   * live.end();
   */
  push(samples: Float32Array | Int16Array): void {
    if (!(samples instanceof Float32Array || samples instanceof Int16Array))
      throw invalidArgument("push: the samples", "a Float32Array or an Int16Array", samples);
    if (this.isEnded)
      throw new OssicleError("INVALID_ARGUMENT", "push: the audio has ended. Call transcribeLive again.");
    if (this.isFinished) return;
    const copy = new Float32Array(samples);
    if (samples instanceof Int16Array) for (let index = 0; index < copy.length; index++) copy[index] /= 2 ** 15;
    this.samples.push(copy);
  }

  /**
   * Resolves once less than 20 s of audio is waiting. A source that is faster than real time awaits it between pushes.
   *
   * @example
   * const live = await transcribeLive({ sampleRate: 48_000 });
   * await live.ready;
   * live.end();
   */
  get ready(): Promise<void> {
    return this.samples.whenReady();
  }

  /**
   * Ends the audio. What is left of it becomes final, and then the events end.
   *
   * @example
   * (await transcribeLive({ sampleRate: 48_000 })).end();
   */
  end(): void {
    this.isEnded = true;
    this.samples.end();
  }

  /** @hidden */
  async *[Symbol.asyncIterator](): AsyncGenerator<LiveEvent> {
    const { events, disposal } = this;
    try {
      for (;;) {
        await this.changes.until(() => events.length > 0 || this.isFinished);
        if (disposal.signal.aborted) return;
        const event = events.shift();
        if (!event) return await this.finished;
        yield event;
      }
    } finally {
      disposal.abort();
    }
  }

  /** @hidden */
  [Symbol.dispose](): void {
    this.disposal.abort();
  }

  private async run(transcriber: Transcriber, options: LiveOptions, onReady: () => void): Promise<void> {
    const { samples, events, changes } = this;
    const { pauseSeconds, onProgress = printNotice } = options;
    function onEvent(event: LiveEvent): void {
      // A slow reader has no use for a partial that is out of date.
      if (events.at(-1)?.type === "partial") events.pop();
      events.push(event);
      changes.notify();
    }
    try {
      using _ = transcriber;
      const signal = AbortSignal.any([this.disposal.signal, ...(options.signal ? [options.signal] : [])]);
      const { choice, decoding } = await transcriber.prepare();
      await runInEngine(
        { byteSource: samples, signal, callbacks: { onReady, onEvent, onProgress } },
        (engine: TaskEngine, jobInfo) => engine.transcribeLive(jobInfo, choice, samples.info, decoding, pauseSeconds),
      );
    } finally {
      this.isFinished = true;
      samples.discard();
      changes.notify();
    }
  }
}
