import { pathOf } from "#host/core/files";
import { checkChoice } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import type { OptionsOf } from "../../core/options.js";
import { runInEngine } from "../../engine/client.js";
import type { TaskEngine } from "../calls.js";
import { loadSettingsOf, Model, type ModelSource, nameOf } from "../model.js";
import { type LoadOptions, parseTaskOptions } from "../options.js";
import { FINETUNE_OPTIONS } from "./options.js";
import type { EpochResult, Finetuning, TrainingPlan } from "./types.js";

/** The options of `finetune`. */
export interface FinetuneOptions extends LoadOptions, OptionsOf<typeof FINETUNE_OPTIONS> {
  /** The folder for the tuned model, its checkpoint and its plot. */
  output: string | URL;
  /** The model to start from, which is read afresh and never changed. The default is facebook/wav2vec2-base-960h. */
  model?: ModelSource;
  /** Called once the data has been checked, before the first step. */
  onStart?: (plan: TrainingPlan) => void;
  /** Called with the held-out results, before training and after each epoch. */
  onEpoch?: (result: EpochResult) => void;
}

/**
 * Adapts a model to a dataset, on other threads, and writes the best epoch as a Hugging Face folder. When `signal`
 * aborts, it saves a checkpoint before it fails.
 *
 * @example
 * const options = { output: "tuned/", eval: "recordings/", epochs: 1, freezeLayers: 12 };
 * (await finetune("recordings/", options)).best.epoch; // 1
 */
export async function finetune(dataset: string | URL, options: FinetuneOptions): Promise<Finetuning> {
  const parsed = parseTaskOptions("finetune", options, FINETUNE_OPTIONS, ["output", "model", "onStart", "onEpoch"]);
  const { eval: heldOut, encoding, resume = false, overwrite = false, ...settings } = parsed;
  const { output, model, signal, onProgress, onStart, onEpoch } = options;
  checkChoice("finetune: the precision", options.precision ?? "auto", ["auto", "float32"]);
  if (!output) throw invalidArgument("finetune: output", "a folder for the tuned model", output);
  const job = {
    dataset: pathOf(dataset),
    heldOut: heldOut === undefined ? undefined : pathOf(heldOut),
    output: pathOf(output),
    device: loadSettingsOf(options).device,
    encoding,
    resume,
    overwrite,
    settings: {
      ...settings,
      model: model instanceof Model ? model.name : model === undefined ? undefined : nameOf(model),
    },
  };
  const callbacks = { onProgress, onStart, onEpoch };
  return runInEngine({ signal, callbacks, savesOnStop: true }, (engine: TaskEngine, jobInfo) =>
    engine.finetune(jobInfo, job),
  );
}
