/** The caller's side of a task that applies a model to one recording. */
import { openForEngine } from "#host/media/send";
import { checkInteger } from "../core/checks.js";
import { throwIfCancelled } from "../core/supervision.js";
import { runInEngine } from "../engine/client.js";
import type { AudioInput, Ticket } from "../engine/protocol.js";
import type { AudioSource } from "../media/open-feed.js";
import type { Segment } from "../text/transcript.js";
import type { TaskEngine } from "./calls.js";
import type { LoadOptions, ModelSource } from "./model.js";

/** What `transcribe` and `align` both take. */
export interface ListenOptions extends LoadOptions {
  /**
   * A name is loaded once and then kept. The default is openai/whisper-base, or for `align`
   * facebook/wav2vec2-base-960h.
   */
  model?: ModelSource;
  /** The channel to use, counted from 0. The default is a mix of all. */
  channel?: number;
}

export interface OpenRecording extends Disposable {
  /** Calls the engine, which reads the recording through its `input`. */
  run<Result>(call: (engine: TaskEngine, ticket: Ticket, input: AudioInput) => Promise<Result>): Promise<Result>;
}

export async function openRecording(
  audio: AudioSource,
  options: ListenOptions & { onSegment?: (segment: Segment) => void },
): Promise<OpenRecording> {
  const { channel, signal, onProgress, onSegment } = options;
  if (channel !== undefined) checkInteger("The channel", channel, 0);
  throwIfCancelled(signal);
  const feed = await openForEngine(audio, signal);
  return {
    run: (call) =>
      runInEngine({ feed, signal, callbacks: { onProgress, onSegment } }, (engine: TaskEngine, ticket) =>
        call(engine, ticket, { info: feed.info, channel }),
      ),
    [Symbol.dispose]: () => feed[Symbol.dispose](),
  };
}
