import { type Supervision, throwIfCancelled } from "../core/progress.js";
import { type AudioSource, openFeed } from "../media/open-feed.js";
import type { Segment, Transcript } from "../text/transcript.js";
import { runJob } from "./engine/client.js";
import type { ModelKey } from "./engine/protocol.js";
import { type ModelSource, useModel } from "./model.js";

export interface TranscribeOptions extends Supervision {
  /** A name is loaded once and then kept. The default is facebook/wav2vec2-base-960h. */
  model?: ModelSource;
  /** The channel to transcribe, counted from 0. The default is the mean of all. */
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
  using model = useModel(options.model);
  return await transcribeWith(model.key, audio, options);
}

export async function transcribeWith(
  model: ModelKey,
  audio: AudioSource,
  options: TranscribeOptions,
): Promise<Transcript> {
  const { channel, signal, onProgress, onSegment } = options;
  throwIfCancelled(signal);
  using feed = await openFeed(audio, signal);
  return await runJob({ feed, signal, onProgress, onSegment }, (engine, job) =>
    engine.transcribe(job, model, feed.info, channel),
  );
}
