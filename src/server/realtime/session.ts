/** A Realtime transcription session. Each stretch of audio between commits is one live transcription. */
import { isDeepStrictEqual } from "node:util";
import { PcmDecoder } from "../../media/pcm.js";
import { LiveTranscription } from "../../tasks/live/transcribe-live.js";
import { ApiError, tooLong } from "../errors.js";
import { hintsOf } from "../hints.js";
import type { Service } from "../service.js";
import type { ClientEvent, SessionUpdate } from "./client-events.js";
import { initialConfig, type SessionConfig, sessionObject, updatedConfig } from "./config.js";
import { Items, newId, type Send } from "./items.js";

export interface Handshake {
  readonly model: string | undefined;
  readonly isBeta: boolean;
}

interface Stretch {
  readonly live: LiveTranscription;
  readonly decoder: PcmDecoder;
  /** Resolves when all its events have been sent. */
  readonly relayed: Promise<void>;
}

/** Each call must have ended before the next. */
export class Session implements Disposable {
  private readonly id = newId("sess");
  private readonly items: Items;
  private readonly closing = new AbortController();
  private config: SessionConfig;
  private stretch: Stretch | undefined;
  private seconds = 0;
  private hasUncommittedAudio = false;
  /** While a clear is handled, the time past which no word is sent. */
  private clearedAfter = Infinity;

  /** `onFailure` gets an error after which the session cannot go on. */
  constructor(
    private readonly service: Service,
    private readonly handshake: Handshake,
    private readonly send: Send,
    private readonly onFailure: (error: unknown) => void,
  ) {
    const { model, isBeta } = handshake;
    [this.config, this.items] = [initialConfig(model), new Items(send, isBeta)];
    const type = isBeta && model === undefined ? "transcription_session.created" : "session.created";
    send(type, { session: sessionObject(this.id, this.config, isBeta) });
  }

  async handle(event: ClientEvent): Promise<void> {
    if ("session" in event) return await this.update(event.type, event.session);
    if ("audio" in event) return await this.append(Buffer.from(event.audio, "base64"));
    await (event.type === "input_audio_buffer.commit" ? this.commit() : this.clear());
  }

  /** Completes what has been said so far. */
  async flush(): Promise<void> {
    await this.endStretch();
    if (this.items.isOpen) this.items.complete(this.seconds, this.config);
  }

  [Symbol.dispose](): void {
    this.closing.abort();
  }

  private async update(type: string, update: SessionUpdate): Promise<void> {
    const config = updatedConfig(this.config, update);
    if (!isDeepStrictEqual({ ...config, include: [] }, { ...this.config, include: [] })) {
      // Only a model can tell whether it takes the settings.
      (await this.start(config))[Symbol.dispose]();
      await this.endStretch();
    }
    this.config = config;
    const isBeta = this.handshake.isBeta || type !== "session.update";
    this.send(`${type}d`, { session: sessionObject(this.id, config, isBeta) });
  }

  private async append(bytes: Uint8Array): Promise<void> {
    const { settings, metrics } = this.service;
    this.stretch ??= await this.startStretch();
    const { live, decoder } = this.stretch;
    const samples = decoder.push(bytes);
    const seconds = samples.length / this.config.format.rate;
    if (this.seconds + seconds > settings.maxSeconds) return this.onFailure(tooLong(settings.maxSeconds));
    this.seconds += seconds;
    this.hasUncommittedAudio ||= seconds > 0;
    metrics.countAudio("live", seconds);
    live.push(samples);
    await live.ready;
  }

  /** A client that commits waits for a transcript, so it gets one even if that is empty. */
  private async commit(): Promise<void> {
    if (!this.hasUncommittedAudio)
      throw new ApiError(400, "input_audio_buffer_commit_empty", "There is no audio to commit.");
    const { completedCount } = this.items;
    await this.flush();
    if (this.items.completedCount === completedCount) this.items.complete(this.seconds, this.config);
    this.hasUncommittedAudio = false;
  }

  /** The turns that a pause has ended are kept, however far behind their transcription is. */
  private async clear(): Promise<void> {
    const { pauseSeconds } = this.config;
    if (pauseSeconds === null) this.stretch?.live[Symbol.dispose]();
    else this.clearedAfter = this.seconds - pauseSeconds;
    await this.endStretch();
    this.items.discard();
    [this.hasUncommittedAudio, this.clearedAfter] = [false, Infinity];
    this.send("input_audio_buffer.cleared");
  }

  private async start({ format, transcription, pauseSeconds }: SessionConfig): Promise<LiveTranscription> {
    const options = { signal: this.closing.signal, onProgress() {} };
    const transcriber = this.service.models.transcriber(hintsOf(transcription), options);
    return await LiveTranscription.start(transcriber, {
      ...options,
      sampleRate: format.rate,
      pauseSeconds: pauseSeconds ?? undefined,
    });
  }

  private async startStretch(): Promise<Stretch> {
    const live = await this.start(this.config);
    const relayed = this.relay(live, this.seconds).catch(this.onFailure);
    return { live, decoder: new PcmDecoder(this.config.format.encoding), relayed };
  }

  private async relay(live: LiveTranscription, offset: number): Promise<void> {
    for await (const event of live)
      if (offset + event.segment.end <= this.clearedAfter) this.items.add(event, offset, this.config);
  }

  private async endStretch(): Promise<void> {
    this.stretch?.live.end();
    await this.stretch?.relayed;
    this.stretch = undefined;
  }
}
