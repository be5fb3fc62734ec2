import { checkChoice, checkInteger } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";

/** What only Whisper takes. */
export interface WhisperOptions {
  /** What is spoken, as a tag such as "de", or the candidates, as in "de,en". By default it may be any language. */
  language?: string | readonly string[];
  /** Whether the text is translated into English. */
  translate?: boolean;
  /** Text that the speech seems to follow, for its style and its spellings. */
  prompt?: string;
  /** Whether an unsure text is decoded again, by beam search and then by sampling. The default is true. */
  fallback?: boolean;
  /** For that sampling. The default is 0. */
  seed?: number;
  /** Whether a CTC model gives the words their times, which is slower and more exact. */
  align?: boolean;
}

export const WHISPER_OPTIONS = ["language", "translate", "prompt", "fallback", "seed", "align"] as const;

export function checkWhisperOptions(
  task: string,
  { translate = false, prompt = "", fallback = true, seed = 0, align = false }: WhisperOptions,
): void {
  if (typeof prompt !== "string") throw invalidArgument(`${task}: prompt`, "a string", prompt);
  for (const [name, value] of Object.entries({ translate, fallback, align }))
    checkChoice(`${task}: ${name}`, value, [true, false]);
  checkInteger(`${task}: seed`, seed, 0, Number.MAX_SAFE_INTEGER);
}
