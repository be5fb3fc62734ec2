import { checkLanguage } from "../../core/language-tag.js";
import type { AudioSource } from "../../media/open-feed.js";
import { checkText } from "../../text/script.js";
import type { Transcript } from "../../text/transcript.js";
import { DEFAULT_MODELS } from "../default-model.js";
import { checkTaskOptions, useModel } from "../model.js";
import { type ListenOptions, openRecording } from "../recording.js";
import type { AlignLogitsOptions } from "./align-logits.js";

/** The options of `align`. */
export type AlignOptions = ListenOptions & Pick<AlignLogitsOptions, "language">;

/**
 * Gives every word of a text its times in a recording. The text is prose, SRT or VTT, and `warnings` tells where it
 * does not match. The work is done on other threads.
 *
 * @example
 * const { segments } = await align("talk.mp3", "Hello, world!");
 * segments[0].words[1].word; // "world!"
 */
export async function align(audio: AudioSource, text: string, options: AlignOptions = {}): Promise<Transcript> {
  checkTaskOptions("align", options, ["model", "channel", "language"]);
  const { language } = options;
  checkLanguage("align", language);
  checkText(text);
  using model = useModel(options.model ?? DEFAULT_MODELS.ctc, options);
  using recording = await openRecording(audio, options);
  return await recording.run((engine, ticket, input) => engine.align(ticket, model.key, input, text, language));
}
