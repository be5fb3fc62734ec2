import { extname } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { type OptionsOf, toggle, wholeNumber } from "../core/options.js";
import { MAX_THREADS, setThreads } from "../cpu/thread-count.js";
import { DEFAULT_CTC_MODEL, SPECIALIST } from "../models/defaults.js";
import { AUDIO_OPTIONS, DATASET_OPTIONS, LOAD_OPTIONS } from "../tasks/options.js";
import { FORMATS, type Format, SUBTITLE_OPTIONS } from "../text/formats.js";
import { withFlags } from "./flags.js";
import { startProfile } from "./profile.js";

const RUN_OPTIONS = {
  threads: wholeNumber(1, MAX_THREADS, "how many threads to compute on"),
  device: LOAD_OPTIONS.device,
  quiet: toggle("show no progress"),
  profile: toggle("print the time that each operation took"),
};
const INFERENCE_OPTIONS = { precision: LOAD_OPTIONS.precision, ...AUDIO_OPTIONS, ...DATASET_OPTIONS };

/** One of `count` parts of a run, counted from 0. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

export interface CommonOptions
  extends OptionsOf<typeof RUN_OPTIONS & typeof INFERENCE_OPTIONS & typeof SUBTITLE_OPTIONS> {
  model?: string;
  format?: Format[];
  output?: string;
  overwrite?: boolean;
  shard?: Shard;
}

/** For the commands whose results are transcripts. */
export function withTranscriptOptions(command: Command, defaultFormat: Format): Command {
  return withFlags(withOutputOptions(command, FORMATS, defaultFormat), SUBTITLE_OPTIONS).option(
    "--shard <k/n>",
    "do only part k of n of the recordings, counted from 0 or from 1",
    parseShard,
  );
}

export function withOutputOptions(command: Command, formats: readonly Format[], defaultFormat: Format): Command {
  return withFlags(withTaskOptions(command), INFERENCE_OPTIONS)
    .option("--format <list>", `one or more of ${formats.join(",")} (default: ${defaultFormat})`, (list) =>
      parseFormats(list, formats),
    )
    .option("--output <path>", "a file, whose extension implies the format, or a folder")
    .option("--overwrite", "replace output files that exist");
}

/** What every command that runs one model takes. */
export function withTaskOptions(command: Command): Command {
  const model = ["transcribe", "evaluate", "listen"].includes(command.name())
    ? `${SPECIALIST.name}, or Whisper for other languages`
    : DEFAULT_CTC_MODEL;
  return withRunOptions(command.option("--model <name>", `a Hugging Face model name, or a folder (default: ${model})`));
}

export function withRunOptions(command: Command): Command {
  return withFlags(command, RUN_OPTIONS).hook("preAction", async () => {
    const { threads, device, precision, profile } = command.opts<CommonOptions>();
    if (device === "gpu" && precision === "int8") command.error(`error: --precision ${precision} is for the CPU`);
    if (device === "gpu" && profile)
      command.error("error: --profile is for the CPU, since the GPU's work is only queued");
    if (threads) setThreads(threads);
    if (profile) await startProfile();
  });
}

export function impliedFormat(file: string): Format | undefined {
  return FORMATS.find((format) => extname(file).toLowerCase() === `.${format}`);
}

/** The format to write to `file`: the one asked for, or else the one that its extension names. */
export function formatForFile(command: Command, file: string, asked: Format | undefined): Format {
  const implied = impliedFormat(file);
  if (asked && implied && asked !== implied) command.error(`error: --format ${asked} contradicts --output ${file}`);
  return (
    asked ??
    implied ??
    command.error(
      `error: ${file} ends in none of .${FORMATS.join(", .")}. Add --format, or for a folder, a / at its end`,
    )
  );
}

function parseFormats(list: string, known: readonly Format[]): Format[] {
  const names = new Set(list.split(",").map((name) => name.trim().toLowerCase()));
  const formats = known.filter((format) => names.has(format));
  if (formats.length < names.size) throw new InvalidArgumentError(`The formats are ${known.join(", ")}.`);
  return formats;
}

/** Schedulers count from 0 or from 1. With 0 standing for n, either way covers every part once. */
function parseShard(text: string): Shard {
  const [part, count] = /^(\d{1,9})\/(\d{1,9})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (count > 0 && part <= count) return { index: (part + count - 1) % count, count };
  throw new InvalidArgumentError("Expected a part and the number of parts, such as 3/8.");
}
