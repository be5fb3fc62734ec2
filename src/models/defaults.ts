/** The models that are used where none is named. Each list has the best first. */
import { EUROPEAN_LANGUAGES, TDT_PASSAGES } from "./parakeet/traits.js";
import { parakeetTdt, whisper } from "./registry.js";

const whispers = (...sizes: string[]): string[] => sizes.map((size) => `openai/whisper-${size}`);

/** For aligning and fine-tuning. */
export const DEFAULT_CTC_MODEL = "facebook/wav2vec2-base-960h";

/** The most exact model, for the languages that it knows. */
export const SPECIALIST = {
  name: parakeetTdt.example,
  architecture: parakeetTdt,
  languages: EUROPEAN_LANGUAGES,
  passages: TDT_PASSAGES,
};

/** For any language, and for the options that the specialist lacks. */
export const GENERALIST = {
  architecture: whisper,
  names: whispers("large-v3-turbo", "small", "base", "tiny"),
  /** turbo was not trained to translate. */
  translators: whispers("small", "base", "tiny"),
};

/** The least download that is of use, and the default in browsers. */
export const SMALL_MODEL = { name: "openai/whisper-base", size: "290 MB" };

/** They tell the language for a model that cannot. They run on all speech, so here the fastest is first. */
export const LANGUAGE_IDENTIFIERS = { names: whispers("tiny", "base", "small"), sampleRate: 16_000 };
