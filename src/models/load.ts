import * as v from "valibot";
import type { Repository } from "../checkpoint/repository.js";
import type { Loading } from "../checkpoint/stored-weights.js";
import type { SpeechModel } from "./capabilities.js";
import { readConfigAs } from "./config.js";
import { ARCHITECTURES, type Architecture, type ModelOptions } from "./registry.js";

export interface LoadedModel extends SpeechModel<ModelOptions> {
  readonly architecture: Architecture;
}

const BY_TYPE = new Map(ARCHITECTURES.flatMap((row) => row.types.map((type) => [type, row])));

export async function loadSpeechModel(repository: Repository, loading: Loading): Promise<LoadedModel> {
  const { model_type } = await readConfigAs(repository, v.object({ model_type: v.string() }), {
    model_type: [...BY_TYPE.keys()],
  });
  const architecture = BY_TYPE.get(model_type) as Architecture;
  return { ...(await architecture.load(repository, loading)), architecture };
}
