import { extname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { isLanguageTag } from "../core/language-tag.js";
import { PRECISIONS, type Precision } from "../core/precision.js";
import { DEVICES, type Device } from "../core/storage.js";
import { MOST_THREADS, setThreads } from "../cpu/thread-count.js";
import { DEFAULT_MODELS } from "../tasks/default-model.js";
import { isEncoding } from "../text/decode-text.js";
import { FORMATS, type Format, LONGEST_LINE } from "../text/formats.js";
import { startProfile } from "./profile-table.js";

/** One of `count` parts of a run, counted from 0. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

export interface CommonOptions {
  model?: string;
  format?: Format[];
  output?: string;
  overwrite?: boolean;
  maxLineChars?: number;
  shard?: Shard;
  channel?: number;
  encoding?: string;
  threads?: number;
  device?: Device;
  precision?: Precision;
  profile?: boolean;
  quiet?: boolean;
}

/** For the commands whose results are transcripts. */
export function withTranscriptOptions(command: Command, usual: Format): Command {
  return withOutputOptions(command, FORMATS, usual)
    .option("--max-line-chars <number>", "the longest line of a subtitle (default: 42)", wholeNumber(1, LONGEST_LINE))
    .option("--shard <k/n>", "do only part k of n of the recordings, counted from 0 or from 1", parseShard);
}

export function withOutputOptions(command: Command, formats: readonly Format[], usual: Format): Command {
  return withTaskOptions(command)
    .addOption(
      new Option("--precision <type>", "of the weights; int8 is faster and smaller (default: float32)").choices(
        PRECISIONS,
      ),
    )
    .option("--format <list>", `one or more of ${formats.join(",")} (default: ${usual})`, (list) =>
      parseFormats(list, formats),
    )
    .option("--output <path>", "a file, whose extension implies the format, or a folder")
    .option("--overwrite", "replace output files that exist");
}

/** What every command that runs a model takes. */
export function withTaskOptions(command: Command): Command {
  const usual = DEFAULT_MODELS[["transcribe", "evaluate"].includes(command.name()) ? "whisper" : "ctc"];
  return command
    .option("--model <name>", `a Hugging Face model name, or a folder (default: ${usual})`)
    .option("--channel <number>", "the channel to use, from 0 (default: a mix of all)", wholeNumber(0, 65_535))
    .option("--encoding <name>", "of texts and tables, such as windows-1252 (default: utf-8)", encodingName)
    .option("--threads <number>", "how many threads to compute on", wholeNumber(1, MOST_THREADS))
    .addOption(new Option("--device <name>", "where the model runs (default: cpu)").choices(DEVICES))
    .option("--quiet", "show no progress")
    .option("--profile", "print the time that each operation took")
    .hook("preAction", async () => {
      const { threads, device, precision, profile } = command.opts<CommonOptions>();
      if (device === "gpu" && precision === "int8") command.error("error: --precision int8 is for the CPU");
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

export function languageTag(text: string): string {
  if (isLanguageTag(text)) return text;
  throw new InvalidArgumentError('Expected a tag such as "en" or "pt-BR".');
}

function encodingName(text: string): string {
  if (isEncoding(text)) return text;
  throw new InvalidArgumentError("Expected a name such as windows-1252, utf-16le or shift_jis.");
}

export function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number(text) < Infinity) return Number(text);
  throw new InvalidArgumentError("Expected a number above 0.");
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}
