import { pathOf } from "#host/core/files";
import { checkChoice, checkInteger } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { checkLanguage } from "../../core/language-tag.js";
import { runInEngine } from "../../engine/client.js";
import { checkEncoding } from "../../text/decode-text.js";
import type { TaskEngine } from "../calls.js";
import { checkTaskOptions, formOf, type LoadOptions, Model, type ModelSource, nameOf } from "../model.js";
import type { EpochResult, Finetuning, TrainingPlan, TrainingSettings } from "./types.js";

/** The options of `finetune`. */
export interface FinetuneOptions extends LoadOptions, Partial<Omit<TrainingSettings, "model">> {
  /** The folder for the tuned model, its checkpoint and its plot. */
  output: string | URL;
  /** The model to start from, which is read afresh and never changed. The default is facebook/wav2vec2-base-960h. */
  model?: ModelSource;
  /** A dataset to measure errors on. Without one, a tenth of the clips are held out, and at most 200. */
  eval?: string | URL;
  /** Of the datasets' tables or transcripts. The default is UTF-8, or what a byte-order mark says. */
  encoding?: string;
  /** Carries on from the checkpoint in `output`, or starts if there is none yet. */
  resume?: boolean;
  /** Replaces a model or a run that is in `output`, once the new run has ended well. */
  overwrite?: boolean;
  /** Called once the data has been checked, before the first step. */
  onStart?: (plan: TrainingPlan) => void;
  /** Called with the held-out results, before training and after each epoch. */
  onEpoch?: (result: EpochResult) => void;
}

const LEAST_WHOLE_NUMBERS = { epochs: 1, freezeLayers: 0, seed: 0, channel: 0 } as const;
const POSITIVE_NUMBERS = ["learningRate", "batchSeconds"] as const;
const SWITCHES = ["trainConvolutions", "newVocabulary", "skipInvalid", "resume", "overwrite"] as const;
const OTHERS = ["output", "model", "eval", "encoding", "language", "onStart", "onEpoch"];

/**
 * Adapts a model to a dataset, on other threads, and writes the best epoch as a Hugging Face folder. When `signal`
 * aborts, it saves a checkpoint before it fails.
 *
 * @example
 * const options = { output: "tuned/", eval: "recordings/", epochs: 1, freezeLayers: 12 };
 * (await finetune("recordings/", options)).best.epoch; // 1
 */
export async function finetune(dataset: string | URL, options: FinetuneOptions): Promise<Finetuning> {
  checkTaskOptions("finetune", options, [
    ...OTHERS,
    ...Object.keys(LEAST_WHOLE_NUMBERS),
    ...POSITIVE_NUMBERS,
    ...SWITCHES,
  ]);
  checkSettings(options);
  const { output, model, eval: heldOut, encoding, resume = false, overwrite = false, ...rest } = options;
  const { signal, onProgress, onStart, onEpoch, device, precision, ...settings } = rest;
  if (!output) throw invalidArgument("finetune: output", "a folder for the tuned model", output);
  const job = {
    dataset: pathOf(dataset),
    heldOut: heldOut === undefined ? undefined : pathOf(heldOut),
    output: pathOf(output),
    device: formOf(options).device,
    encoding,
    resume,
    overwrite,
    settings: {
      ...settings,
      model: model instanceof Model ? model.name : model === undefined ? undefined : nameOf(model),
    },
  };
  const callbacks = { onProgress, onStart, onEpoch };
  return runInEngine({ signal, callbacks, savesOnStop: true }, (engine: TaskEngine, ticket) =>
    engine.finetune(ticket, job),
  );
}

function checkSettings(options: FinetuneOptions): void {
  for (const [name, least] of Object.entries(LEAST_WHOLE_NUMBERS)) {
    checkInteger(`finetune: ${name}`, options[name as keyof typeof LEAST_WHOLE_NUMBERS] ?? least, least, 2 ** 32);
  }
  for (const name of POSITIVE_NUMBERS) {
    const value = options[name] ?? 1;
    if (!(Number.isFinite(value) && value > 0)) throw invalidArgument(`finetune: ${name}`, "a number above 0", value);
  }
  for (const name of SWITCHES) checkChoice(`finetune: ${name}`, options[name] ?? false, [true, false]);
  checkChoice("finetune: the precision", options.precision ?? "float32", ["float32"]);
  checkLanguage("finetune", options.language);
  checkEncoding("finetune", options.encoding);
}
