/** The library's messages give advice for a terminal or a program. The page keeps the cause and replaces the advice. */
import { messageOf } from "../dist/core/errors.js";

/** A sentence that matches a pattern is replaced. */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^To use .*ffmpeg/, "Get a whole copy, or save it again from an audio editor."],
  [/^Convert it: ffmpeg/, "Save it as WAV, MP3 or FLAC."],
  [/^The option language/, 'This model has no choice of language. Set Language to "Detect".'],
  [/^Leave it out/, ""],
  [/^(In the precision int8|Choose a smaller model)/, "Choose a smaller model."],
  [
    /^Check the connection, and that it allows/,
    "Check the connection. A folder on another site must allow this page to read it.",
  ],
  [/^(Load the model again|Load it again)/, "Try again."],
  [/^Aligning needs a CTC model/, "This model cannot align. Choose wav2vec2."],
];

export function messageForPage(error: unknown): string {
  const sentences = messageOf(error).split(/(?<=\.) (?=[A-Z])/);
  return sentences
    .map((sentence) => ADVICE.find(([pattern]) => pattern.test(sentence))?.[1] ?? sentence)
    .join(" ")
    .trim();
}
