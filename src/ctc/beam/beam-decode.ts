import { checkInteger, checkOptions } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { shapeError } from "../../core/shape.js";
import { checkOnCpu } from "../../tensor/dispatch.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { CTC_OPTIONS, type CtcOptions, checkBatch } from "../batch.js";
import type { Decoded } from "../greedy.js";
import { eachFrameOfProbabilities } from "../probabilities.js";
import { checkVocabulary, type Vocabulary } from "../vocabulary.js";
import { type LabelRun, wordsOfRuns } from "../words.js";
import { BEAM_OPTIONS, type BeamOptions, MAX_BEAM } from "./options.js";
import { labelRunsOf } from "./prefix.js";
import { BeamSearch } from "./search.js";
import { searchSettings } from "./settings.js";

/** The options of `beamDecode`. */
export interface BeamDecodeOptions extends CtcOptions, BeamOptions {
  /** How many results to give for each item, at most. The default is 1. */
  nBest?: number;
  /** A language model and hotwords need it. It gives the results their text and words, and `blank` its default. */
  vocabulary?: Vocabulary;
}

/** One result of a beam search. */
export interface Hypothesis extends Decoded {
  /** The log probability summed over the paths that were kept, plus what a language model and hotwords add. */
  score: number;
  text?: string;
  /** In frames, `end` exclusive. */
  words?: { word: string; start: number; end: number }[];
}

/**
 * The likeliest label sequences of each item of `[batch, frames, classes]`, best first, by prefix beam search.
 *
 * @example
 * const [[best]] = beamDecode(tensor([[[0.6, 0.4], [0.6, 0.4]]]).log());
 * Math.exp(best.score); // 0.64
 */
export function beamDecode(logits: Tensor, options: BeamDecodeOptions = {}): Hypothesis[][] {
  checkOptions("beamDecode", options, [...Object.keys(BEAM_OPTIONS), "nBest", "vocabulary", ...CTC_OPTIONS]);
  const { nBest = 1, vocabulary } = options;
  checkInteger("beamDecode: nBest", nBest, 1, MAX_BEAM);
  if (vocabulary !== undefined) checkVocabulary(vocabulary);
  const { blank, lengths } = checkBatch("beamDecode", logits, {
    ...options,
    blank: options.blank ?? vocabulary?.blank,
  });
  checkOnCpu("beamDecode", logits);
  if (vocabulary && vocabulary.size !== logits.size(2))
    throw shapeError(
      "beamDecode",
      `the logits have ${logits.size(2)} classes, but the vocabulary has ${vocabulary.size}`,
    );
  if (vocabulary && blank !== vocabulary.blank)
    throw invalidArgument("beamDecode: the blank", `the vocabulary's, ${vocabulary.blank}`, blank);
  const settings = {
    ...searchSettings("beamDecode", options, vocabulary),
    blank,
    classCount: logits.size(2),
    wantsBestOnly: nBest === 1,
    sumsPaths: true,
  };

  return Array.from(lengths, (length, item) => {
    const search = new BeamSearch(settings);
    scope(() =>
      eachFrameOfProbabilities(logits.slice(item, [0, length]), (probabilities, start) =>
        search.advance(probabilities, start),
      ),
    );
    return search
      .results()
      .slice(0, nBest)
      .map(({ prefix, score }) => {
        const runs = labelRunsOf(prefix.path, length).filter(({ label }) => label !== blank);
        const decoded = { tokens: runs.map(({ label }) => label), frames: runs.map(({ start }) => start), score };
        return vocabulary
          ? { ...decoded, text: vocabulary.decode(decoded.tokens), words: wordsOf(runs, vocabulary) }
          : decoded;
      });
  });
}

function wordsOf(runs: readonly LabelRun[], vocabulary: Vocabulary): Hypothesis["words"] {
  return wordsOfRuns(runs, vocabulary).map(({ word, start, end }) => ({ word, start, end }));
}
