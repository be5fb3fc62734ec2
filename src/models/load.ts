/** From a checkpoint to its capabilities, by the registry. */
import * as v from "valibot";
import type { Repository } from "../checkpoint/repository.js";
import type { LoadWeightsOptions } from "../checkpoint/stored-weights.js";
import { OssicleError } from "../core/errors.js";
import { ARCHITECTURES, type Architecture, type ModelKind } from "./architectures.js";
import type { SpeechDetector, SpeechModel } from "./capabilities.js";
import { readConfigAs } from "./config.js";
import { DEFAULT_CTC_MODEL } from "./defaults.js";
import type { Pretrained } from "./trainable.js";
import { VadDetector } from "./vad/detector.js";

export interface LoadedModel extends SpeechModel {
  readonly architecture: Architecture<ModelKind>;
  /** No other model that this thread has loaded has the same. */
  readonly id: number;
}

let loadCount = 0;

export async function loadSpeechModel(repository: Repository, loading: LoadWeightsOptions): Promise<LoadedModel> {
  const architecture = await architectureOf(repository);
  return { ...(await architecture.load(repository, loading)), architecture, id: loadCount++ };
}

export async function openForTraining(repository: Repository): Promise<Pretrained> {
  const architecture = await architectureOf(repository);
  if (architecture.openForTraining) return architecture.openForTraining(repository);
  const problem = `Fine-tuning is not implemented for ${architecture.label}`;
  throw new OssicleError("UNSUPPORTED_MODEL", `${problem}. Choose a model such as ${DEFAULT_CTC_MODEL}.`);
}

export { snapJunctions } from "./junctions/snap.js";

/** Its weights are in the package. It makes `blockFrames` frames final at a time, and `peek` scores up to as many. */
export const createSpeechDetector = (sampleRate: number, blockFrames?: number): SpeechDetector =>
  new VadDetector(sampleRate, blockFrames);

async function architectureOf(repository: Repository): Promise<Architecture<ModelKind>> {
  const { model_type } = await readConfigAs(repository, v.object({ model_type: v.string() }), {
    model_type: ARCHITECTURES.flatMap(({ types }) => types),
  });
  return ARCHITECTURES.find(({ types }) => types.includes(model_type)) as Architecture<ModelKind>;
}
