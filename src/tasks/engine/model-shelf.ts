import { openRepository } from "#host/checkpoint/open-repository";
import { type ErrorCode, OssicleError } from "../../core/errors.js";
import { type Supervision, throwIfCancelled, untilCancelled } from "../../core/supervision.js";
import { type NgramData, NgramModel } from "../../ctc/beam/ngram.js";
import type { CtcModel } from "../../models/ctc-model.js";
import { loadSpeechModel, type SpeechModel } from "../../models/load.js";
import { needsCtc } from "../default-model.js";
import type { ModelKey } from "./protocol.js";

const ACCESS_ERRORS: readonly ErrorCode[] = ["FILE_NOT_FOUND", "FILE_ACCESS", "INVALID_ARGUMENT"];

/** The models that the engine holds. */
export class ModelShelf {
  private readonly models = new Map<ModelKey, Promise<SpeechModel>>();
  private lastLanguageModel: NgramModel | undefined;

  load(key: ModelKey, name: string, supervision: Supervision): Promise<SpeechModel> {
    const loading = openRepository(name, supervision)
      .then((repository) => loadSpeechModel(repository, supervision.signal))
      .catch((error) => {
        this.models.delete(key);
        // A code of its own, so that a run over many files does not take it for the fault of one.
        throw ACCESS_ERRORS.includes(error.code) ? new OssicleError("MODEL_ACCESS", error.message) : error;
      });
    this.models.set(key, loading);
    return loading;
  }

  async unload(key: ModelKey): Promise<void> {
    const model = this.models.get(key);
    this.models.delete(key);
    (await model)?.dispose();
  }

  /** Indexing its words takes a while, so the last one is kept for the next recording. */
  languageModel(data: NgramData): NgramModel {
    if (this.lastLanguageModel?.data.id !== data.id) this.lastLanguageModel = new NgramModel(data);
    return this.lastLanguageModel;
  }

  /** Loads a name that is not here yet. */
  async get(key: ModelKey, supervision: Supervision): Promise<SpeechModel> {
    throwIfCancelled(supervision.signal);
    const model = this.models.get(key);
    // If another task's loading fails, perhaps because that task was cancelled, this one makes its own attempt.
    if (model) return untilCancelled(model, supervision.signal).catch(() => this.get(key, supervision));
    if (typeof key === "string") return this.load(key, key, supervision);
    throw new OssicleError("DISPOSED", "This model is no longer in memory. Load it again.");
  }
}

/** `purpose` starts the error's sentence. */
export function asCtc(model: SpeechModel, purpose: string): CtcModel {
  if (model.kind === "ctc") return model;
  throw needsCtc(purpose);
}
