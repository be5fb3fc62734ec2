import { readDataset } from "#host/tasks/dataset";
import { invalidArgument } from "../core/errors.js";
import type { Progress } from "../core/supervision.js";
import { callEngine } from "../engine/client.js";
import { datasetError } from "../text/dataset-error.js";
import { type ErrorRates, normalisedWords, ratesOf } from "../text/error-rate.js";
import type { TaskEngine } from "./calls.js";
import { type TranscribeOptions, Transcriber } from "./transcribe/transcribe.js";

/** The options of `evaluate`. */
export type EvaluateOptions = Omit<TranscribeOptions, "onSegment">;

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
 * Transcribes a dataset and compares the result with its transcripts, ignoring case, punctuation and how numbers are
 * written.
 *
 * @example
 * const { wer } = await evaluate("recordings/");
 */
export async function evaluate(dataset: string | URL, options: EvaluateOptions = {}): Promise<Evaluation> {
  if (typeof dataset !== "string" && !(dataset instanceof URL)) throw invalidArgument("The dataset", "a path", dataset);
  using transcriber = new Transcriber("evaluate", options);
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
    const { text: hypothesis, language } = await transcriber.transcribe(path, { onProgress });
    const counts = await callEngine((engine: TaskEngine) =>
      engine.countErrors(reference, hypothesis, options.translate ? "en" : language),
    );
    files.push({ file: path, reference, hypothesis, ...ratesOf([counts]) });
    await report();
  }
  return { ...ratesOf(files), files };
}
