import * as v from "valibot";
import { numberBetween, type Option, type OptionsOf, resource, wholeNumber } from "../../core/options.js";
import type { NgramModel } from "./ngram.js";

export const MAX_BEAM = 100_000;
const MAX_WEIGHT = 1000;
const MAX_HOTWORD_LENGTH = 200;

const hotwords: Option<readonly string[]> = {
  schema: v.array(v.pipe(v.string(), v.maxLength(MAX_HOTWORD_LENGTH))),
  expected: `an array of strings of up to ${MAX_HOTWORD_LENGTH} characters`,
  help: "words and phrases to favour, with commas, or a file with one a line",
};

export const BEAM_OPTIONS = {
  /** The beam width: how many hypotheses are kept from step to step. For CTC, the default is 100. */
  beam: wholeNumber(
    1,
    MAX_BEAM,
    "search this many texts at once (default: for Whisper, 5 where greedy is unsure; for Parakeet TDT, 8 with --hotwords; for CTC, 100 with --lm or --hotwords)",
  ),
  /** A language model, from `loadNgram`. */
  lm: resource<NgramModel>("file", "a language model in the ARPA format, gzipped or not"),
  /** The weight of its log probabilities, relative to the acoustic model's. The default is 0.5. */
  lmWeight: numberBetween(0, MAX_WEIGHT, "what the language model counts for (default: 0.5)"),
  /** The word insertion bonus, which offsets the language model's cost for each word. The default is 1.5. */
  wordBonus: numberBetween(-MAX_WEIGHT, MAX_WEIGHT, "what each word adds with a language model (default: 1.5)"),
  /** Words and phrases to favour, such as names. */
  hotwords,
  /** What each letter of a hotword adds to the log probability. The default is 1. */
  hotwordWeight: numberBetween(0, MAX_WEIGHT, "what each letter of a hotword adds (default: 1)"),
};

/** How a beam search scores and prunes its hypotheses. */
export type BeamOptions = OptionsOf<typeof BEAM_OPTIONS>;
