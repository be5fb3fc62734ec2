/** The caller's side of a task that applies a model to one recording. */
import { openForEngine } from "#host/media/sources/send";
import type { OptionsOf } from "../core/options.js";
import { throwIfCancelled } from "../core/task-context.js";
import { runInEngine } from "../engine/client.js";
import type { AudioInput, JobInfo } from "../engine/protocol.js";
import type { AnyAudioSource } from "../media/sources/open-source.js";
import type { Segment } from "../text/transcript.js";
import type { TaskEngine } from "./calls.js";
import type { ModelSource } from "./model.js";
import type { AUDIO_OPTIONS, LoadOptions } from "./options.js";

/** What `transcribe` and `align` both take. */
export interface RecordingOptions extends LoadOptions, OptionsOf<typeof AUDIO_OPTIONS> {
  /**
   * A name is loaded once and then kept. In Node, the default is nvidia/parakeet-tdt-0.6b-v3 for its 25 languages, and
   * Whisper for others. In a browser it is openai/whisper-base, and for `align` facebook/wav2vec2-base-960h.
   */
  model?: ModelSource;
}

export interface OpenRecording extends Disposable {
  /** Calls the engine, which reads the recording through its `input`. */
  run<Result>(call: (engine: TaskEngine, jobInfo: JobInfo, input: AudioInput) => Promise<Result>): Promise<Result>;
}

export async function openRecording(
  audio: AnyAudioSource,
  options: RecordingOptions & { onSegment?: (segment: Segment) => void },
): Promise<OpenRecording> {
  const { signal, onProgress, onSegment } = options;
  throwIfCancelled(signal);
  const byteSource = await openForEngine(audio, signal);
  return {
    run: (call) =>
      runInEngine({ byteSource, signal, callbacks: { onProgress, onSegment } }, (engine: TaskEngine, jobInfo) =>
        call(engine, jobInfo, { info: byteSource.info, channel: options.channel ?? undefined }),
      ),
    [Symbol.dispose]: () => byteSource[Symbol.dispose](),
  };
}
