/** A checkpoint opened for fine-tuning. */

import type { Repository } from "../../checkpoint/repository.js";
import { loadWeights } from "../../checkpoint/stored-weights.js";
import { indexWeights } from "../../checkpoint/weight-files.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import type { StateDict } from "../../nn/state.js";
import { newWeights, type Weights } from "../../nn/weights.js";
import type { Generator } from "../../tensor/random.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Pretrained, Trainable } from "../trainable.js";
import { frameCount, readConfig, readPreprocessing } from "./config.js";
import { type Description, descriptionOf } from "./description.js";
import { trainingBytes } from "./footprint.js";
import { MASK_EMBEDDING, masksTime } from "./time-mask.js";
import { readVocabulary, vocabularyOf } from "./tokenizer.js";
import { Wav2Vec2 } from "./wav2vec2.js";
import { inputOf } from "./waveform.js";

const HEAD = ["lm_head.weight", "lm_head.bias"];

export async function openPretrained(repository: Repository): Promise<Pretrained> {
  const [config, preprocessing] = [await readConfig(repository), await readPreprocessing(repository)];
  const hasHead = (await indexWeights(repository)).has(HEAD[0]);
  const vocabulary = hasHead ? await readVocabulary(repository, config) : undefined;
  return {
    sampleRate: preprocessing.sampling_rate,
    layerCount: config.num_hidden_layers,
    vocabulary,
    newVocabulary: vocabularyOf,
    frameCount: (sampleCount) => frameCount(config, sampleCount),
    trainingBytes: (size) => trainingBytes(config, size),
    load: (...parameters) => loadTrainable({ repository, config, preprocessing, vocabulary }, ...parameters),
  };
}

async function loadTrainable(
  pretrained: Description,
  vocabulary: Vocabulary,
  generator: Generator,
  signal?: AbortSignal,
): Promise<Trainable> {
  const { repository, config, preprocessing, vocabulary: oldVocabulary } = pretrained;
  const description = await descriptionOf(pretrained, vocabulary);
  const prefix = `${config.model_type}.`;
  const isNewHead = vocabulary !== oldVocabulary;
  const [weights, fresh] = [{} as StateDict, newWeights("float32", generator)];
  const oldHead: Tensor[] = [];

  function build(stored: Weights): Wav2Vec2 {
    // A bare encoder's names lack the prefix.
    const storedName = (name: string): string => (stored.has(name) ? name : name.replace(prefix, ""));
    const isNew = (name: string): boolean =>
      HEAD.includes(name)
        ? isNewHead
        : name === prefix + MASK_EMBEDDING && masksTime(config) && !stored.has(storedName(name));
    const under = (path: string): Weights => ({
      part: (name) => under(`${path}${name}.`),
      has: (name) => isNew(path + name) || stored.has(storedName(path + name)),
      take(name, shape, initial) {
        weights[path + name] = (isNew(path + name) ? fresh : stored).take(storedName(path + name), shape, initial);
        return weights[path + name];
      },
    });
    if (isNewHead && oldVocabulary) {
      const shapes = [[config.vocab_size, config.hidden_size], [config.vocab_size]];
      oldHead.push(...HEAD.map((name, part) => stored.take(name, shapes[part], { constant: 0 })));
    }
    return new Wav2Vec2({ ...config, vocab_size: vocabulary.size, generator }, under(""));
  }

  try {
    const network = await loadWeights(repository, build, { signal });
    for (const parameter of Object.values(weights)) parameter.requiresGrad = false;
    for (const [part, old] of oldHead.entries())
      copySharedRows(old, oldVocabulary as Vocabulary, weights[HEAD[part]], vocabulary);
    return {
      network,
      weights,
      description,
      headParameters: network.head.parameters(),
      trainableParameters: (freezing) => network.trainableParameters(freezing),
      logits: (clips) => network.call(...clips.map((samples) => inputOf(samples, preprocessing))),
    };
  } catch (error) {
    for (const parameter of Object.values(weights)) parameter.dispose();
    throw error;
  } finally {
    for (const old of oldHead) old.dispose();
  }
}

/** Copies the head's rows for the blank, the space and the letters that both vocabularies have. */
function copySharedRows(old: Tensor, oldVocabulary: Vocabulary, target: Tensor, vocabulary: Vocabulary): void {
  const oldSpellings = oldVocabulary.tokens.map((_, label) => oldVocabulary.spell(label).toLowerCase());
  for (const label of vocabulary.tokens.keys()) {
    const spelling = vocabulary.spell(label);
    const source = label === vocabulary.blank ? oldVocabulary.blank : spelling ? oldSpellings.indexOf(spelling) : -1;
    if (source >= 0) scope(() => void target.slice(label).copy_(old.slice(source)));
  }
}
