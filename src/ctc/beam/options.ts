import { checkInteger } from "../../core/checks.js";
import { describe, invalidArgument, OssicleError } from "../../core/errors.js";
import { Speller } from "../spelling.js";
import type { Vocabulary } from "../vocabulary.js";
import { Bias } from "./bias.js";
import { NgramModel } from "./ngram.js";
import { type SearchSettings, USUAL_BEAM } from "./search.js";

/** How a beam search scores and keeps its texts. */
export interface BeamOptions {
  /** How many texts are kept from frame to frame. The default is 100. */
  beam?: number;
  /** A language model, from `loadNgram`. */
  lm?: NgramModel;
  /** What its log probabilities count for, beside the sound's. The default is 0.5. */
  lmWeight?: number;
  /** What each word adds, to make up for what the language model takes. The default is 1.5. */
  wordBonus?: number;
  /** Words and phrases to favour, such as names. */
  hotwords?: readonly string[];
  /** What each letter of a hotword adds to the log probability. The default is 1. */
  hotwordWeight?: number;
}

export const BEAM_OPTIONS = ["beam", "lm", "lmWeight", "wordBonus", "hotwords", "hotwordWeight"] as const;
export const WIDEST_BEAM = 100_000;
export const MOST_WEIGHT = 1000;
const LONGEST_HOTWORD = 200;

/** Checks all that needs neither the vocabulary nor the language model. */
export function checkBeamOptions(task: string, options: Omit<BeamOptions, "lm">): void {
  const { beam = USUAL_BEAM, hotwords = [] } = options;
  checkInteger(`${task}: beam`, beam, 1, WIDEST_BEAM);
  if (
    !Array.isArray(hotwords) ||
    !hotwords.every((phrase) => typeof phrase === "string" && phrase.length <= LONGEST_HOTWORD)
  ) {
    throw invalidArgument(`${task}: hotwords`, `an array of strings of up to ${LONGEST_HOTWORD} characters`, hotwords);
  }
  for (const [name, least] of [
    ["lmWeight", 0],
    ["hotwordWeight", 0],
    ["wordBonus", -MOST_WEIGHT],
  ] as const) {
    const value = options[name] ?? 0;
    if (typeof value === "number" && value >= least && value <= MOST_WEIGHT) continue;
    throw invalidArgument(`${task}: ${name}`, `a number from ${least} to ${MOST_WEIGHT}`, value);
  }
}

export function beamAndBias(
  task: string,
  options: BeamOptions,
  vocabulary: Vocabulary | undefined,
): Pick<SearchSettings, "beam" | "bias"> {
  checkBeamOptions(task, options);
  const { beam = USUAL_BEAM, lm, lmWeight = 0.5, wordBonus = 1.5, hotwords = [], hotwordWeight = 1 } = options;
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
      const spelling = speller.spell(speller.withStandIns(phrase));
      const [unknown] = speller.unknownIn(spelling.replaceAll(" ", ""));
      if (unknown === undefined) return spelling;
      const problem = `The hotword ${describe(phrase)} has ${describe(unknown)}, which the model cannot write`;
      throw new OssicleError("INVALID_ARGUMENT", `${problem}. Spell it as it is said.`);
    })
    .filter(Boolean);
}
