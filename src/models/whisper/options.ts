import { type OptionsOf, text, toggle, wholeNumber } from "../../core/options.js";
import { BEAM_OPTIONS } from "../../ctc/beam/options.js";
import { ALIGN_OPTIONS, LANGUAGE_OPTIONS } from "../options.js";

const OWN_OPTIONS = {
  /** Text that the speech seems to follow, for its style and its spellings. */
  prompt: text("text", "text that the speech seems to follow, for its style and spellings"),
  /** Whether a low-confidence text is decoded again, by beam search and then by sampling. The default is true. */
  fallback: toggle("do not decode low-confidence text again", true),
  /** For that sampling. The default is 0. */
  seed: wholeNumber(0, Number.MAX_SAFE_INTEGER, "the seed of that fallback's sampling (default: 0)"),
};

const SEARCH_OPTIONS = { beam: BEAM_OPTIONS.beam, hotwords: BEAM_OPTIONS.hotwords };

export const WHISPER_OPTIONS: typeof OWN_OPTIONS &
  typeof LANGUAGE_OPTIONS &
  typeof ALIGN_OPTIONS &
  typeof SEARCH_OPTIONS = {
  ...OWN_OPTIONS,
  ...LANGUAGE_OPTIONS,
  ...ALIGN_OPTIONS,
  ...SEARCH_OPTIONS,
};

/** What only Whisper takes. */
export type WhisperOptions = Omit<OptionsOf<typeof WHISPER_OPTIONS>, "alignModel" | keyof typeof SEARCH_OPTIONS>;
