import { PartReader, readDataset } from "#host/tasks/dataset/dataset";
import { groupedBy } from "../../core/arrays.js";
import { datasetError, invalidArgument } from "../../core/errors.js";
import { type OptionsOf, parseOptions } from "../../core/options.js";
import type { Progress } from "../../core/task-context.js";
import { callEngine } from "../../engine/client.js";
import { type ErrorRates, normalisedWords, ratesOf } from "../../text/error-rate.js";
import { withoutAnnotations } from "../../text/script.js";
import type { TaskEngine } from "../calls.js";
import { DATASET_OPTIONS } from "../options.js";
import { printNotice, type TranscribeOptions, Transcriber } from "../transcribe/transcribe.js";

/** The options of `evaluate`. */
export interface EvaluateOptions extends Omit<TranscribeOptions, "onSegment">, OptionsOf<typeof DATASET_OPTIONS> {}

/** One recording's errors. */
export interface EvaluatedFile extends ErrorRates {
  file: string;
  /** Present if the dataset names a part of the file. */
  start?: number;
  end?: number;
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
  using transcriber = new Transcriber("evaluate", options, Object.keys(DATASET_OPTIONS));
  const { channel, signal } = options;
  const { encoding } = parseOptions("evaluate", DATASET_OPTIONS, options);
  const { examples } = await readDataset(dataset, encoding);
  if (examples.every(({ text }) => normalisedWords(withoutAnnotations(text)).length === 0))
    throw datasetError(String(dataset), "its transcripts hold no words");
  const files = new Array<EvaluatedFile>(examples.length);
  let done = 0;
  const report = (): unknown => options.onProgress?.({ stage: "evaluate", done, total: examples.length });
  const onProgress = (progress: Progress): unknown =>
    progress.stage === "download"
      ? (options.onProgress ?? printNotice)(progress)
      : done === 0 && progress.done === 0 && report();

  using parts = new PartReader({ channel, signal });
  for (const [index, example] of groupedBy([...examples.entries()], ([, { path }]) => path)) {
    const [{ path, text: reference, part }, audio] = [example, await parts.read(example)];
    const {
      text: hypothesis,
      duration,
      language = transcriber.decoding.language?.[0],
    } = await transcriber.transcribe(audio ?? path, { onProgress, channel: audio ? undefined : channel });
    const counts = await callEngine((engine: TaskEngine) =>
      engine.countErrors(
        withoutAnnotations(reference),
        withoutAnnotations(hypothesis),
        options.translate ? "en" : language,
      ),
    );
    const times = audio && part && { start: part.start, end: part.end < Infinity ? part.end : part.start + duration };
    files[index] = { file: path, ...times, reference, hypothesis, ...ratesOf([counts]) };
    done++;
    await report();
  }
  return { ...ratesOf(files), files };
}
