import { readDataset } from "#host/tasks/dataset";
import { invalidArgument } from "../core/errors.js";
import type { Progress } from "../core/supervision.js";
import { BEAM_OPTIONS } from "../ctc/beam/options.js";
import { type ErrorRates, normalisedWords, ratesOf } from "../text/error-rate.js";
import { datasetError } from "../text/table.js";
import { callEngine } from "./engine/client.js";
import { checkTaskOptions, useModel } from "./model.js";
import { openRecording } from "./recording.js";
import { decodingOf, type TranscribeOptions } from "./transcribe.js";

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
 * Transcribes a dataset and compares the result with its transcripts, ignoring case and punctuation.
 *
 * @example
 * const { wer } = await evaluate("recordings/");
 */
export async function evaluate(dataset: string | URL, options: EvaluateOptions = {}): Promise<Evaluation> {
  if (typeof dataset !== "string" && !(dataset instanceof URL)) throw invalidArgument("The dataset", "a path", dataset);
  checkTaskOptions("evaluate", options, ["model", "channel", ...BEAM_OPTIONS]);
  using model = useModel(options.model);
  const { examples } = await readDataset(dataset);
  if (examples.every(({ text }) => normalisedWords(text).length === 0))
    throw datasetError(String(dataset), "its transcripts hold no words");
  const decoding = await decodingOf("evaluate", options);
  const files: EvaluatedFile[] = [];
  const report = (): unknown => options.onProgress?.({ stage: "evaluate", done: files.length, total: examples.length });
  const onProgress = (progress: Progress): unknown =>
    progress.stage === "download"
      ? options.onProgress?.(progress)
      : files.length === 0 && progress.done === 0 && report();

  for (const { path, text: reference } of examples) {
    using recording = await openRecording(path, { ...options, onProgress });
    const { text: hypothesis } = await recording.run((engine, ticket, input) =>
      engine.transcribe(ticket, model.key, input, decoding),
    );
    const counts = await callEngine((engine) => engine.countErrors(reference, hypothesis));
    files.push({ file: path, reference, hypothesis, ...ratesOf([counts]) });
    await report();
  }
  return { ...ratesOf(files), files };
}
