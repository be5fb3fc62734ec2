import * as v from "valibot";
import type { Repository } from "../checkpoint/repository.js";
import type { Loading } from "../checkpoint/stored-weights.js";
import { readConfigAs } from "./config.js";
import type { CtcModel } from "./ctc-model.js";
import { loadWav2Vec2 } from "./wav2vec2/load.js";
import type { WhisperModel } from "./whisper/load.js";

export type SpeechModel = CtcModel | WhisperModel;

const loadWhisper = async (repository: Repository, loading: Loading): Promise<WhisperModel> =>
  (await import("./whisper/load.js")).loadWhisper(repository, loading);

const LOADERS = { wav2vec2: loadWav2Vec2, hubert: loadWav2Vec2, whisper: loadWhisper };
const TYPES = Object.keys(LOADERS) as (keyof typeof LOADERS)[];

export async function loadSpeechModel(repository: Repository, loading: Loading): Promise<SpeechModel> {
  const { model_type } = await readConfigAs(repository, v.object({ model_type: v.picklist(TYPES) }), {
    model_type: TYPES,
  });
  return LOADERS[model_type](repository, loading);
}
