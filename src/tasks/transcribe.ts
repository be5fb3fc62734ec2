import { checkInteger } from "../core/errors.js";
import { throwIfCancelled } from "../core/supervision.js";
import { type AudioSource, openFeed } from "../media/open-feed.js";
import type { Segment, Transcript } from "../text/transcript.js";
import { runInEngine } from "./engine/client.js";
import type { ModelKey } from "./engine/protocol.js";
import { checkTaskOptions, type LoadOptions, type ModelSource, useModel } from "./model.js";

/** The options of `transcribe`. */
export interface TranscribeOptions extends LoadOptions {
  /** A name is loaded once and then kept. The default is facebook/wav2vec2-base-960h. */
  model?: ModelSource;
  /** The channel to transcribe, counted from 0. The default is a mix of all. */
  channel?: number;
  /** Gets each segment as soon as it is complete. */
  onSegment?: (segment: Segment) => void;
}

/**
 * What is said in a recording, with a time for every word. The work is done on other threads.
 *
 * @example
 * const { text } = await transcribe("talk.mp3");
 */
export async function transcribe(audio: AudioSource, options: TranscribeOptions = {}): Promise<Transcript> {
  checkTaskOptions("transcribe", options, ["model", "channel", "onSegment"]);
  using model = useModel(options.model);
  return await transcribeWith(model.key, audio, options);
}

/** `transcribe` for a task that has checked its options and holds its model. */
export async function transcribeWith(
  model: ModelKey,
  audio: AudioSource,
  options: TranscribeOptions,
): Promise<Transcript> {
  const { channel, signal, onProgress, onSegment } = options;
  if (channel !== undefined) checkInteger("The channel", channel, 0);
  throwIfCancelled(signal);
  using feed = await openFeed(audio, signal);
  return await runInEngine({ feed, signal, onProgress, onSegment }, (engine, ticket) =>
    engine.transcribe(ticket, model, feed.info, channel),
  );
}
