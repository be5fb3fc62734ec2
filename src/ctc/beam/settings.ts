/** From a caller's options to what the search needs. */
import { describe, invalidArgument, OssicleError } from "../../core/errors.js";
import { parseOptions } from "../../core/options.js";
import { Speller } from "../spelling.js";
import type { Vocabulary } from "../vocabulary.js";
import { Bias } from "./bias.js";
import { NgramModel } from "./ngram.js";
import { BEAM_OPTIONS, type BeamOptions } from "./options.js";
import { DEFAULT_BEAM, type SearchSettings } from "./search.js";

export function searchSettings(
  task: string,
  options: BeamOptions,
  vocabulary: Vocabulary | undefined,
): Pick<SearchSettings, "beam" | "bias"> {
  const parsed = parseOptions(task, BEAM_OPTIONS, options);
  const { beam = DEFAULT_BEAM, lm, lmWeight = 0.5, wordBonus = 1.5, hotwords = [], hotwordWeight = 1 } = parsed;
  if (lm !== undefined && !(lm instanceof NgramModel)) throw invalidArgument(`${task}: lm`, "what loadNgram gave", lm);
  if (!lm && hotwords.length === 0) return { beam, bias: undefined };
  if (!vocabulary) throw invalidArgument(`${task}: vocabulary`, "given with a language model or hotwords", vocabulary);
  const bias = new Bias(vocabulary, { lm, lmWeight, wordBonus, hotwordWeight, hotwords: spelt(hotwords, vocabulary) });
  return { beam, bias };
}

function spelt(hotwords: readonly string[], vocabulary: Vocabulary): string[] {
  if (hotwords.length === 0) return [];
  const speller = new Speller(vocabulary);
  return hotwords
    .map((phrase) => {
      const spelling = speller.spell(speller.withSubstitutes(phrase));
      const [unknown] = speller.unknownIn(spelling.replaceAll(" ", ""));
      if (unknown === undefined) return spelling;
      const problem = `The hotword ${describe(phrase)} has ${describe(unknown)}, which the model cannot write`;
      throw new OssicleError("INVALID_ARGUMENT", `${problem}. Spell it as it is said.`);
    })
    .filter(Boolean);
}
