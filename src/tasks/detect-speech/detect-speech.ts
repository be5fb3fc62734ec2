import { checkOptions } from "../../core/checks.js";
import { checkSupervision } from "../../core/supervision.js";
import type { AudioSource } from "../../media/open-feed.js";
import type { Span } from "../../text/transcript.js";
import { type ListenOptions, openRecording } from "../recording.js";

/** The options of `detectSpeech`. */
export type DetectSpeechOptions = Pick<ListenOptions, "channel" | "signal" | "onProgress">;

/**
 * Where a recording holds speech, and not silence, noise or music. It needs no model, and works on other threads.
 *
 * @example
 * for (const { start, end } of await detectSpeech("talk.mp3")) console.log(start, end);
 */
export async function detectSpeech(audio: AudioSource, options: DetectSpeechOptions = {}): Promise<Span[]> {
  checkOptions("detectSpeech", options, ["channel", "signal", "onProgress"]);
  checkSupervision(options);
  using recording = await openRecording(audio, options);
  return await recording.run((engine, ticket, input) => engine.detectSpeech(ticket, input));
}
