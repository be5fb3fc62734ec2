/** The JSON files that go beside a tuned model's weights. */
import * as v from "valibot";
import { findJson, type Repository } from "../../checkpoint/repository.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import { DESCRIPTION_FILES, TOKENIZER_FILES } from "../trainable.js";
import type { Config, Preprocessing } from "./config.js";
import { tokenizerFilesOf } from "./tokenizer.js";

const PREPROCESSOR_FILE = "preprocessor_config.json";

/** What a checkpoint's small files say. */
export interface Description {
  readonly repository: Repository;
  readonly config: Config;
  readonly preprocessing: Preprocessing;
  readonly vocabulary: Vocabulary | undefined;
}

const Json = v.record(v.string(), v.unknown());

/** Each file's content, by name: the starting model's, changed to fit `vocabulary` and a CTC head. */
export async function descriptionOf(pretrained: Description, vocabulary: Vocabulary): Promise<Record<string, unknown>> {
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
