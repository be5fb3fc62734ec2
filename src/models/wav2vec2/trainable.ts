/** A checkpoint opened for fine-tuning, and the files of the tuned model. */
import * as v from "valibot";
import { findJson, type Repository } from "../../checkpoint/repository.js";
import { indexWeights, loadWeights } from "../../checkpoint/stored-weights.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import type { StateDict } from "../../nn/state.js";
import { newWeights, type Weights } from "../../nn/weights.js";
import type { Generator } from "../../tensor/random.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { type Config, type Preprocessing, readConfig, readPreprocessing } from "./config.js";
import { MASK_EMBEDDING, masksTime } from "./time-mask.js";
import { readVocabulary, TOKENIZER_FILES, tokenizerFilesOf } from "./tokenizer.js";
import { Wav2Vec2 } from "./wav2vec2.js";

const HEAD = ["lm_head.weight", "lm_head.bias"];
const PREPROCESSOR_FILE = "preprocessor_config.json";

/** Every JSON file that describes a model. */
export const DESCRIPTION_FILES = ["config.json", PREPROCESSOR_FILE, "processor_config.json", ...TOKENIZER_FILES];

const Json = v.record(v.string(), v.unknown());

export interface Pretrained {
  readonly repository: Repository;
  readonly config: Config;
  readonly preprocessing: Preprocessing;
  /** A bare encoder has none. */
  readonly vocabulary: Vocabulary | undefined;
}

export interface Trainable {
  readonly network: Wav2Vec2;
  /** The parameters by their names in transformers. */
  readonly weights: StateDict;
  /** The JSON files that belong beside them, by name. */
  readonly description: Record<string, unknown>;
}

export async function openPretrained(repository: Repository): Promise<Pretrained> {
  const [config, preprocessing] = [await readConfig(repository), await readPreprocessing(repository)];
  const hasHead = (await indexWeights(repository)).has(HEAD[0]);
  return {
    repository,
    config,
    preprocessing,
    vocabulary: hasHead ? await readVocabulary(repository, config) : undefined,
  };
}

/** For any vocabulary but the checkpoint's own, the head is new. */
export async function loadTrainable(
  pretrained: Pretrained,
  vocabulary: Vocabulary,
  generator: Generator,
  signal?: AbortSignal,
): Promise<Trainable> {
  const { repository, config, vocabulary: oldVocabulary } = pretrained;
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
    const network = await loadWeights(repository, build, signal);
    for (const parameter of Object.values(weights)) parameter.requiresGrad = false;
    for (const [part, old] of oldHead.entries())
      carryOver(old, oldVocabulary as Vocabulary, weights[HEAD[part]], vocabulary);
    return { network, weights, description };
  } catch (error) {
    for (const parameter of Object.values(weights)) parameter.dispose();
    throw error;
  } finally {
    for (const old of oldHead) old.dispose();
  }
}

/** The blank, the space and the letters that both vocabularies have keep what the model knows of them. */
function carryOver(old: Tensor, oldVocabulary: Vocabulary, target: Tensor, vocabulary: Vocabulary): void {
  const oldSpellings = oldVocabulary.tokens.map((_, label) => oldVocabulary.spell(label).toLowerCase());
  for (const label of vocabulary.tokens.keys()) {
    const spelling = vocabulary.spell(label);
    const source = label === vocabulary.blank ? oldVocabulary.blank : spelling ? oldSpellings.indexOf(spelling) : -1;
    if (source >= 0) scope(() => void target.slice(label).copy_(old.slice(source)));
  }
}

async function descriptionOf(pretrained: Pretrained, vocabulary: Vocabulary): Promise<Record<string, unknown>> {
  const { repository, config, preprocessing } = pretrained;
  const keepsTokenizer = vocabulary === pretrained.vocabulary;
  const files: Record<string, object | undefined> = keepsTokenizer ? {} : tokenizerFilesOf(vocabulary);
  for (const name of DESCRIPTION_FILES) {
    if (keepsTokenizer || !TOKENIZER_FILES.includes(name)) files[name] = await findJson(repository, name, Json);
  }
  const nested = (files["processor_config.json"] as { feature_extractor?: object } | undefined)?.feature_extractor;
  return {
    ...files,
    "processor_config.json": undefined,
    [PREPROCESSOR_FILE]: {
      feature_extractor_type: "Wav2Vec2FeatureExtractor",
      ...(files[PREPROCESSOR_FILE] ?? nested),
      ...preprocessing,
      processor_class: "Wav2Vec2Processor",
    },
    "config.json": {
      ...files["config.json"],
      architectures: [config.model_type === "hubert" ? "HubertForCTC" : "Wav2Vec2ForCTC"],
      vocab_size: vocabulary.size,
      pad_token_id: vocabulary.blank,
      torch_dtype: "float32",
      dtype: "float32",
      // It may name a folder on the machine that made the checkpoint.
      _name_or_path: undefined,
    },
  };
}
