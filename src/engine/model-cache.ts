import { openRepository } from "#host/checkpoint/open-repository";
import { type ErrorCode, OssicleError } from "../core/errors.js";
import { type Supervision, throwIfCancelled, untilCancelled } from "../core/supervision.js";
import { type NgramData, NgramModel } from "../ctc/beam/ngram.js";
import type { Gpu } from "../gpu/device.js";
import { type LoadedModel, loadSpeechModel } from "../models/load.js";
import { openGpu } from "./open-gpu.js";
import type { ModelKey, NamedModel } from "./protocol.js";

const ACCESS_ERRORS: readonly ErrorCode[] = ["FILE_NOT_FOUND", "FILE_ACCESS", "INVALID_ARGUMENT"];

type Label = string | number;

/** The models that the engine holds. */
export class ModelCache {
  private readonly models = new Map<Label, Promise<LoadedModel>>();
  /** The GPU that each model went to, which may since have failed. */
  private readonly homes = new Map<Label, Gpu>();
  private lastLanguageModel: NgramModel | undefined;

  load(label: Label, named: NamedModel, supervision: Supervision): Promise<LoadedModel> {
    const loading = this.read(label, named, supervision).catch((error) => {
      this.models.delete(label);
      this.homes.delete(label);
      // A code of its own, so that a run over many files does not take it for the fault of one.
      throw ACCESS_ERRORS.includes(error.code) ? new OssicleError("MODEL_ACCESS", error.message) : error;
    });
    this.models.set(label, loading);
    return loading;
  }

  async unload(label: Label): Promise<void> {
    const model = this.models.get(label);
    this.models.delete(label);
    this.homes.delete(label);
    (await model)?.dispose();
  }

  /** Indexing its words takes a while, so the last one is kept for the next recording. */
  languageModel(data: NgramData): NgramModel {
    if (this.lastLanguageModel?.data.id !== data.id) this.lastLanguageModel = new NgramModel(data);
    return this.lastLanguageModel;
  }

  /** Loads a name that is not here yet, or that was lost with the GPU. */
  async get(key: ModelKey, supervision: Supervision): Promise<LoadedModel> {
    throwIfCancelled(supervision.signal);
    const label = typeof key === "number" ? key : `${key.device} ${key.precision} ${key.name}`;
    if (this.homes.get(label)?.faults.hasFailed) await this.unload(label);
    const model = this.models.get(label);
    // If another task's loading fails, perhaps because that task was cancelled, this one makes its own attempt.
    if (model) return untilCancelled(model, supervision.signal).catch(() => this.get(key, supervision));
    if (typeof key !== "number") return this.load(label, key, supervision);
    throw new OssicleError("DISPOSED", "This model is no longer in memory. Load it again.");
  }

  private async read(
    label: Label,
    { name, device, precision }: NamedModel,
    supervision: Supervision,
  ): Promise<LoadedModel> {
    // A missing GPU is reported before a model is downloaded.
    if (device === "gpu") this.homes.set(label, await openGpu());
    return loadSpeechModel(await openRepository(name, supervision), { signal: supervision.signal, device, precision });
  }
}
