import { readDataset } from "#host/tasks/dataset";
import { invalidArgument } from "../core/errors.js";
import type { Progress } from "../core/supervision.js";
import { type ErrorCounts, normalisedWords } from "../text/error-rate.js";
import { datasetError } from "../text/table.js";
import { callEngine } from "./engine/client.js";
import { checkTaskOptions, useModel } from "./model.js";
import { type TranscribeOptions, transcribeWith } from "./transcribe.js";

/** The options of `evaluate`. */
export type EvaluateOptions = Omit<TranscribeOptions, "onSegment">;

export interface ErrorRates extends ErrorCounts {
  /** Word errors for each word of the reference. It can pass 1. */
  wer: number;
  /** The same for characters. */
  cer: number;
}

/** One recording's errors. */
export interface EvaluatedFile extends ErrorRates {
  file: string;
  reference: string;
  hypothesis: string;
}

/** A dataset's errors, in all and by recording. */
export interface Evaluation extends ErrorRates {
  files: EvaluatedFile[];
}

/**
 * Transcribes a dataset and compares the result with its transcripts, ignoring case and punctuation.
 *
 * @example
 * const { wer } = await evaluate("recordings/");
 */
export async function evaluate(dataset: string | URL, options: EvaluateOptions = {}): Promise<Evaluation> {
  if (typeof dataset !== "string" && !(dataset instanceof URL)) throw invalidArgument("The dataset", "a path", dataset);
  checkTaskOptions("evaluate", options, ["model", "channel"]);
  using model = useModel(options.model);
  const { examples } = await readDataset(dataset);
  if (examples.every(({ text }) => normalisedWords(text).length === 0))
    throw datasetError(String(dataset), "its transcripts hold no words");
  const files: EvaluatedFile[] = [];
  const report = (): unknown => options.onProgress?.({ stage: "evaluate", done: files.length, total: examples.length });
  const onProgress = (progress: Progress): unknown =>
    progress.stage === "download"
      ? options.onProgress?.(progress)
      : files.length === 0 && progress.done === 0 && report();

  for (const { path, text: reference } of examples) {
    const { text: hypothesis } = await transcribeWith(model.key, path, { ...options, onProgress });
    const counts = await callEngine((engine) => engine.countErrors(reference, hypothesis));
    files.push({ file: path, reference, hypothesis, ...ratesOf([counts]) });
    await report();
  }
  return { ...ratesOf(files), files };
}

function ratesOf(counts: readonly ErrorCounts[]): ErrorRates {
  const total = (key: keyof ErrorCounts): number => counts.reduce((sum, each) => sum + each[key], 0);
  const [words, wordErrors] = [total("words"), total("wordErrors")];
  const [characters, characterErrors] = [total("characters"), total("characterErrors")];
  const [wer, cer] = [wordErrors / Math.max(words, 1), characterErrors / Math.max(characters, 1)];
  return { wer, cer, words, wordErrors, characters, characterErrors };
}
