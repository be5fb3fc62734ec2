/** From a checkpoint to its capabilities, by the registry. */
import * as v from "valibot";
import type { Repository } from "../checkpoint/repository.js";
import type { LoadWeightsOptions } from "../checkpoint/stored-weights.js";
import { ARCHITECTURES, type Architecture, type ModelKind } from "./architectures.js";
import type { SpeechDetector, SpeechModel } from "./capabilities.js";
import { readConfigAs } from "./config.js";
import type { Pretrained } from "./trainable.js";
import { VadDetector } from "./vad/detector.js";

export interface LoadedModel extends SpeechModel {
  readonly architecture: Architecture<ModelKind>;
}

export async function loadSpeechModel(repository: Repository, loading: LoadWeightsOptions): Promise<LoadedModel> {
  const architecture = await architectureOf(repository, ARCHITECTURES);
  return { ...(await architecture.load(repository, loading)), architecture };
}

export async function openForTraining(repository: Repository): Promise<Pretrained> {
  const trainable = ARCHITECTURES.filter((row): row is Required<typeof row> => row.openForTraining !== undefined);
  return (await architectureOf(repository, trainable)).openForTraining(repository);
}

export { snapJunctions } from "./junctions/snap.js";

/** Its weights are in the package. */
export const createSpeechDetector = (sampleRate: number): SpeechDetector => new VadDetector(sampleRate);

async function architectureOf<Row extends Architecture>(repository: Repository, rows: readonly Row[]): Promise<Row> {
  const { model_type } = await readConfigAs(repository, v.object({ model_type: v.string() }), {
    model_type: rows.flatMap(({ types }) => types),
  });
  return rows.find(({ types }) => types.includes(model_type)) as Row;
}
