/** The options that several tasks take. */
import { checkOptions } from "../core/checks.js";
import { PRECISIONS } from "../core/dtype.js";
import { invalidArgument } from "../core/errors.js";
import {
  choice,
  type OptionsOf,
  type OptionTable,
  type Parsed,
  parseOptions,
  text,
  wholeNumber,
} from "../core/options.js";
import { DEVICES } from "../core/storage.js";
import { checkTaskContext, type TaskContext } from "../core/task-context.js";
import { isEncoding } from "../text/decode-text.js";

export const LOAD_OPTIONS = {
  /** Where the model runs. The default is the CPU, or the device that a loaded model is on. */
  device: choice(DEVICES, "where the model runs (default: cpu)"),
  /** "int8" is for the CPU. The default is "auto", or the precision of a loaded model. */
  precision: choice(
    PRECISIONS,
    "of the weights; auto is as exact as float16, float32 more so, and int8 is smaller (default: auto)",
  ),
};

export const AUDIO_OPTIONS = {
  /** The channel to use, counted from 0. The default is a mix of all. */
  channel: wholeNumber(0, 65_535, "the channel to use, from 0 (default: a mix of all)"),
};

export const DATASET_OPTIONS = {
  /** Of tables and transcripts, such as "windows-1252". The default is UTF-8, or what a byte-order mark says. */
  encoding: text(
    "name",
    "of texts and tables, such as windows-1252 (default: utf-8)",
    'a name such as "windows-1252", "utf-16le" or "shift_jis"',
    isEncoding,
  ),
};

/** How a model is loaded. */
export interface LoadOptions extends TaskContext, OptionsOf<typeof LOAD_OPTIONS> {}

/** Parses the options of `table`. The only others allowed are those of `LoadOptions` and those named in `others`. */
export function parseTaskOptions<Table extends OptionTable>(
  task: string,
  options: LoadOptions,
  table: Table,
  others: readonly string[] = [],
): Parsed<Table> {
  checkOptions(task, options, [...others, ...Object.keys({ ...table, ...LOAD_OPTIONS }), "signal", "onProgress"]);
  checkTaskContext(options);
  const { device, precision } = parseOptions(task, LOAD_OPTIONS, options);
  if (device === "gpu" && precision === "int8")
    throw invalidArgument(`${task}: on the GPU, the precision`, '"auto" or "float32"', precision);
  return parseOptions(task, table, options);
}
