/** A `Recognizer` for any model that gives CTC logits. */
import { mean } from "../core/arrays.js";
import { runPreemptibly } from "../core/steps.js";
import type { BeamOptions } from "../ctc/beam/options.js";
import { searchSettings } from "../ctc/beam/settings.js";
import { StreamingBeamSearch } from "../ctc/beam/streaming.js";
import { bestPath } from "../ctc/greedy.js";
import type { Vocabulary } from "../ctc/vocabulary.js";
import { runsOfPaths, wordsOfRuns } from "../ctc/words.js";
import { tensor } from "../tensor/create.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";
import { rounded, type SpacedWord } from "../text/transcript.js";
import type { CtcModel, EncodedPassage, Recognizer } from "./capabilities.js";
import { readFinite } from "./read-finite.js";

/** The longest utterances that such models are trained on, and the usual ones, on which they make fewer errors. */
const [MAX_SECONDS, TARGET_SECONDS] = [35, 16];
const MAX_FINE_FRAME_SECONDS = 0.04;

interface Logits extends EncodedPassage {
  /** `[frames, classes]` in row-major order. */
  readonly values: Float32Array;
}

export function ctcRecognizer(model: CtcModel, options: BeamOptions): Recognizer<Logits> {
  const { vocabulary, hop, receptiveField, sampleRate } = model;
  const wordsOf = ctcDecoder(vocabulary, hop / sampleRate, options);
  return {
    maxSeconds: MAX_SECONDS,
    targetSeconds: TARGET_SECONDS,
    punctuates: false,
    hasCoarseTimes: hop / sampleRate > MAX_FINE_FRAME_SECONDS,
    hallucinationScore: 0.85,
    encode: async (samples, _, preempt) => ({
      values:
        samples.length < receptiveField
          ? new Float32Array()
          : await readFinite(await runPreemptibly(model.logits(samples), preempt)),
      [Symbol.dispose]() {},
    }),
    decode: async (batch) =>
      batch.map(({ encoded }) => scope(() => wordsOf(tensor(encoded.values, { shape: [-1, vocabulary.size] })))),
  };
}

/** From logits of `[frames, classes]` to words, each from its first spike to its last. */
export function ctcDecoder(
  vocabulary: Vocabulary,
  frameSeconds: number,
  options: BeamOptions,
): (logits: Tensor) => SpacedWord[] {
  // With hotwords alone the search maximises over paths (Viterbi), so all other words stay as in greedy decoding.
  const sumsPaths = options.beam !== undefined || options.lm !== undefined;
  const settings = (sumsPaths || options.hotwords?.length) && searchSettings("CTC decoding", options, vocabulary);
  return (logits) => {
    const search = settings && new StreamingBeamSearch({ ...settings, sumsPaths }, vocabulary);
    const paths = search ? [...search.push(logits), search.finish()] : [bestPath(logits)];
    return wordsOfRuns(runsOfPaths(paths), vocabulary).map(({ word, space, start, end, runs }) => ({
      word,
      space,
      start: rounded(start * frameSeconds),
      end: rounded(end * frameSeconds),
      score: rounded(mean(runs.flatMap((run) => run.probabilities))),
    }));
  };
}
