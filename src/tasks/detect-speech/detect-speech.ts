import { checkOptions } from "../../core/checks.js";
import { parseOptions } from "../../core/options.js";
import { checkTaskContext } from "../../core/task-context.js";
import type { AudioSource } from "../../media/sources/open-source.js";
import type { Span } from "../../text/transcript.js";
import { AUDIO_OPTIONS } from "../options.js";
import { openRecording, type RecordingOptions } from "../recording.js";

/** The options of `detectSpeech`. */
export type DetectSpeechOptions = Pick<RecordingOptions, "channel" | "signal" | "onProgress">;

/**
 * Where a recording holds speech, and not silence, noise or music. It needs no model, and works on other threads.
 *
 * @example
 * for (const { start, end } of await detectSpeech("talk.mp3")) console.log(start, end);
 */
export async function detectSpeech(audio: AudioSource, options: DetectSpeechOptions = {}): Promise<Span[]> {
  checkOptions("detectSpeech", options, [...Object.keys(AUDIO_OPTIONS), "signal", "onProgress"]);
  checkTaskContext(options);
  parseOptions("detectSpeech", AUDIO_OPTIONS, options);
  using recording = await openRecording(audio, options);
  return await recording.run((engine, jobInfo, input) => engine.detectSpeech(jobInfo, input));
}
