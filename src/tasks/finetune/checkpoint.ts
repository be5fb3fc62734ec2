/**
 * A training checkpoint is one safetensors file, so that it is replaced atomically. Its tensors are the trained weights
 * and the optimiser's state, and its metadata has a `version` and, as JSON, the `run`.
 */
import * as v from "valibot";
import { findLocalFile } from "#host/checkpoint/local-file";
import { readInto } from "../../checkpoint/read-into.js";
import { damagedFileError, type StoredFile } from "../../checkpoint/repository.js";
import { Count, indexSafetensors } from "../../checkpoint/safetensors.js";
import { saveSafetensors } from "../../checkpoint/tensor-files.js";
import { OssicleError } from "../../core/errors.js";
import { sameShape } from "../../core/shape.js";
import type { StateDict } from "../../nn/state.js";
import type { EpochResult } from "./types.js";

const VERSION = "1";

const Epoch = v.object({
  epoch: Count,
  step: Count,
  trainingLoss: v.optional(v.number()),
  loss: v.number(),
  wer: v.number(),
  cer: v.number(),
});

const Run = v.object({
  settings: v.object({
    model: v.string(),
    epochs: Count,
    learningRate: v.number(),
    batchSeconds: v.number(),
    freezeLayers: Count,
    trainConvolutions: v.boolean(),
    newVocabulary: v.boolean(),
    skipInvalid: v.boolean(),
    seed: Count,
    language: v.optional(v.string()),
    channel: v.optional(Count),
  }),
  /** Hashes of its inputs, so that it is not resumed on others. */
  digests: v.object({ training: v.string(), heldOut: v.string(), model: v.string() }),
  /** The random generator's counter. */
  draws: Count,
  /** In 1, bracketed notes count as words, and a clip is always its whole file. A resumed run keeps its version. */
  corpusVersion: v.optional(v.picklist([1, 2]), 1),
  losses: v.array(v.number()),
  history: v.array(Epoch),
});

/** A run's settings and progress. */
export type Run = v.InferOutput<typeof Run>;

export interface Checkpoint {
  readonly run: Run;
  /** Reads the stored tensors into those of the same names. */
  fill(state: StateDict): Promise<void>;
}

export function saveCheckpoint(path: string, run: Run, state: StateDict): Promise<void> {
  return saveSafetensors(state, path, { metadata: { version: VERSION, run: JSON.stringify(run) } });
}

export async function findCheckpoint(path: string): Promise<Checkpoint | undefined> {
  const found = await findLocalFile(path);
  if (!found) return undefined;
  const file = { ...found, remedy: "Restore it, or start again by overwriting" };
  const { tensors, metadata } = await indexSafetensors(file);

  async function fill(state: StateDict): Promise<void> {
    for (const [name, target] of Object.entries(state)) {
      const stored = tensors.get(name);
      if (stored?.dtype !== target.dtype || !sameShape(stored.shape, target.shape))
        throw damagedFileError(file, `its ${name} does not fit the model`);
      await readInto(target, stored);
    }
  }
  return { run: runOf(file, metadata), fill };
}

/** The epoch of a saved model, which `OutputFolder` writes in the weights' metadata. */
export async function findSavedEpoch(path: string): Promise<EpochResult | undefined> {
  const file = await findLocalFile(path);
  const { epoch } = Object(file && (await indexSafetensors(file)).metadata);
  return v.parse(v.fallback(v.optional(v.pipe(v.string(), v.parseJson(), Epoch)), undefined), epoch);
}

function runOf(file: StoredFile, metadata: unknown): Run {
  const { version, run } = Object(metadata);
  if (version !== undefined && version !== VERSION) {
    const problem = `has format version ${version}, but this Ossicle reads ${VERSION}. Install a newer one`;
    throw new OssicleError("BAD_CHECKPOINT", `${file.name} ${problem}.`);
  }
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), Run), run);
  if (result.success) return result.output;
  throw damagedFileError(file, "it does not describe a training run");
}
