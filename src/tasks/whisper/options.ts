import { checkChoice, checkInteger } from "../../core/checks.js";
import { invalidArgument, OssicleError } from "../../core/errors.js";
import { checkLanguage } from "../../core/language-tag.js";

/** What only Whisper takes. */
export interface WhisperOptions {
  /** What is spoken, as a tag such as "de". By default it is told from the first speech. */
  language?: string;
  /** Text that the speech seems to follow, for its style and its spellings. Hotwords are added to it. */
  prompt?: string;
  /** Whether a window that loops or scores badly is decoded again by sampling. The default is true. */
  fallback?: boolean;
  /** For that sampling. The default is 0. */
  seed?: number;
  /** Whether a CTC model gives the words their times, which is slower and more exact. */
  align?: boolean;
}

export const WHISPER_OPTIONS = ["language", "prompt", "fallback", "seed", "align"] as const;

export function checkWhisperOptions(
  task: string,
  { language, prompt = "", fallback = true, seed = 0, align = false }: WhisperOptions,
): void {
  checkLanguage(task, language);
  if (typeof prompt !== "string") throw invalidArgument(`${task}: prompt`, "a string", prompt);
  for (const [name, value] of Object.entries({ fallback, align }))
    checkChoice(`${task}: ${name}`, value, [true, false]);
  checkInteger(`${task}: seed`, seed, 0, Number.MAX_SAFE_INTEGER);
}

export function checkEnglish(language: string): void {
  if (/^en\b/i.test(language)) return;
  const problem = `The speech is in the language "${language}", but the default model for aligning knows only English`;
  throw new OssicleError(
    "UNSUPPORTED_MODEL",
    `${problem}. Name a CTC model for it with --align-model (alignModel in the library).`,
  );
}
