import type { OptionsOf } from "../../core/options.js";
import type { AnyAudioSource, AudioSource } from "../../media/sources/open-source.js";
import { DEFAULT_CTC_MODEL } from "../../models/defaults.js";
import { checkText } from "../../text/script.js";
import type { Transcript } from "../../text/transcript.js";
import { useModel } from "../model.js";
import { AUDIO_OPTIONS, parseTaskOptions } from "../options.js";
import { openRecording, type RecordingOptions } from "../recording.js";
import { TEXT_OPTIONS } from "./options.js";

/** The options of `align`. */
export type AlignOptions = RecordingOptions & OptionsOf<typeof TEXT_OPTIONS>;

/**
 * Gives every word of a text its times in a recording. The text is prose, SRT or VTT, and `warnings` tells where it
 * does not match. The work is done on other threads.
 *
 * @example
 * const { segments } = await align("talk.mp3", "Hello, world!");
 * segments[0].words[1].word; // "world!"
 */
export function align(audio: AudioSource, text: string, options?: AlignOptions): Promise<Transcript>;
/** @internal */
export function align(audio: AnyAudioSource, text: string, options: AlignOptions): Promise<Transcript>;
export async function align(audio: AnyAudioSource, text: string, options: AlignOptions = {}): Promise<Transcript> {
  const { language } = parseTaskOptions("align", options, { ...AUDIO_OPTIONS, ...TEXT_OPTIONS }, ["model"]);
  checkText(text);
  using model = useModel(options.model ?? DEFAULT_CTC_MODEL, options);
  using recording = await openRecording(audio, options);
  return await recording.run((engine, jobInfo, input) => engine.align(jobInfo, model.key, input, text, language));
}
