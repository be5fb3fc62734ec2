import { extname } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { MOST_THREADS, setThreads } from "../cpu/pool.js";
import { DEFAULT_MODEL } from "../tasks/default-model.js";
import { FORMATS, type Format } from "../text/formats.js";

export interface CommonOptions {
  model?: string;
  format?: Format[];
  output?: string;
  overwrite?: boolean;
  channel?: number;
  threads?: number;
  quiet?: boolean;
}

export function withCommonOptions(command: Command): Command {
  return withTaskOptions(command)
    .option("--format <list>", `${FORMATS.join(" or ")}, or several with commas (default: txt)`, parseFormats)
    .option("--output <path>", "a file, whose extension implies the format, or a folder")
    .option("--overwrite", "replace output files that exist");
}

/** What every command that runs a model takes. */
export function withTaskOptions(command: Command): Command {
  return command
    .option("--model <name>", `a Hugging Face model name, or a folder (default: ${DEFAULT_MODEL})`)
    .option("--channel <number>", "the channel to use, from 0 (default: a mix of all)", wholeNumber(0, 65_535))
    .option("--threads <number>", "how many threads to compute on", wholeNumber(1, MOST_THREADS))
    .option("--quiet", "show no progress")
    .hook("preAction", () => {
      const { threads } = command.opts<CommonOptions>();
      if (threads) setThreads(threads);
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
      `error: ${file} does not end in .${FORMATS.join(" or .")}. Add --format, or for a folder, a / at its end`,
    )
  );
}

function parseFormats(list: string): Format[] {
  const names = new Set(list.split(",").map((name) => name.trim().toLowerCase()));
  const formats = FORMATS.filter((format) => names.has(format));
  if (formats.length < names.size) throw new InvalidArgumentError(`The formats are ${FORMATS.join(", ")}.`);
  return formats;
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
