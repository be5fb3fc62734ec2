/** A `Recognizer` for a transducer. */
import { mean } from "../core/arrays.js";
import { checkInteger } from "../core/checks.js";
import { type Preempt, runPreemptibly, type Steps } from "../core/steps.js";
import type { BeamOptions } from "../ctc/beam/options.js";
import { searchSettings } from "../ctc/beam/settings.js";
import { Speller } from "../ctc/spelling.js";
import type { Vocabulary } from "../ctc/vocabulary.js";
import { wordsOfRuns } from "../ctc/words.js";
import type { Tensor } from "../tensor/tensor.js";
import { rounded, type SpacedWord } from "../text/transcript.js";
import { TransducerBeamSearch } from "../transducer/beam.js";
import { decodeBatch } from "../transducer/decode.js";
import { greedySearch } from "../transducer/greedy.js";
import { NetworkScorer, type TransducerHead } from "../transducer/network-scorer.js";
import type { Emission, Search } from "../transducer/transducer.js";
import type { EncodedPassage, PassageSizes, Recognizer } from "./capabilities.js";
import { readFinite } from "./read-finite.js";

export interface TransducerModel {
  readonly vocabulary: Vocabulary;
  readonly sampleRate: number;
  /** The samples of one frame. */
  readonly hop: number;
  /** At least that many samples to `[1, frames, width]`, as the joint network takes them. */
  frames(samples: Float32Array): Steps<Tensor>;
  readonly head: TransducerHead;
  readonly passages: PassageSizes;
}

interface Frames extends EncodedPassage {
  readonly frames: readonly Float32Array[];
}

const [FALLBACK_BEAM, HOTWORD_BEAM, MAX_BEAM] = [4, 8, 32];
/** A token is emitted about this long after its sound starts. */
const LAG_SECONDS = 0.02;

export function transducerRecognizer(model: TransducerModel, options: BeamOptions): Recognizer<Frames> {
  const search = searchFor(model, options);
  const fallback = new TransducerBeamSearch(model.head, FALLBACK_BEAM);
  return {
    ...model.passages,
    punctuates: true,
    hasCoarseTimes: true,
    hallucinationScore: 0.55,
    encode: async (samples, _, preempt) => ({ frames: await framesOf(model, samples, preempt), [Symbol.dispose]() {} }),
    async decode(batch) {
      const passages = batch.map(({ encoded }) => encoded.frames);
      return decodeWith(model.head, search, passages).map((emissions, index) => {
        // Greedy decoding can stay on the blank, since that is likelier than any one spelling of an unclear word.
        const isStuck = emissions.length === 0 && !batch[index].skipsFallback;
        return wordsOf(isStuck ? decodeWith(model.head, fallback, [passages[index]])[0] : emissions, model);
      });
    },
  };
}

function decodeWith(head: TransducerHead, search: Search, passages: readonly Frames["frames"][]): Emission[][] {
  using scorer = new NetworkScorer(head, search.candidates);
  return decodeBatch(scorer, search, passages);
}

function searchFor({ head, vocabulary }: TransducerModel, options: BeamOptions): Search {
  const speller = options.hotwords && new Speller(vocabulary);
  // A hotword with a letter that the model lacks may be meant for another model of the same task.
  const hotwords = options.hotwords?.filter((phrase) => speller?.canWrite(speller.withSubstitutes(phrase))) ?? [];
  const { beam = hotwords.length > 0 ? HOTWORD_BEAM : 1, hotwordWeight } = options;
  checkInteger("For a transducer, the beam", beam, 1, MAX_BEAM);
  const { bias } = searchSettings("transcribe", { hotwords, hotwordWeight }, vocabulary);
  return beam > 1 || bias ? new TransducerBeamSearch(head, beam, bias) : greedySearch(head);
}

async function framesOf(model: TransducerModel, samples: Float32Array, preempt?: Preempt): Promise<Float32Array[]> {
  if (samples.length < model.hop) return [];
  const output = await runPreemptibly(model.frames(samples), preempt);
  const [, length, width] = output.shape;
  const values = await readFinite(output);
  return Array.from({ length }, (_, frame) => values.subarray(frame * width, (frame + 1) * width));
}

function wordsOf(emissions: readonly Emission[], { vocabulary, hop, sampleRate }: TransducerModel): SpacedWord[] {
  return wordsOfRuns(emissions, vocabulary).map(({ word, space, runs }) => {
    // Punctuation is emitted during a pause, so it is left out of the word's times and score.
    const spoken = runs.filter(({ label }) => /[\p{L}\p{N}\p{S}%]/u.test(vocabulary.spell(label)));
    const own = spoken.length > 0 ? spoken : runs;
    const [start, end] = [own[0].start, own[own.length - 1].end].map((frame) =>
      rounded(Math.max((frame * hop) / sampleRate - LAG_SECONDS, 0)),
    );
    return { word, space, start, end, score: rounded(mean(own.map(({ probability }) => probability))) };
  });
}
