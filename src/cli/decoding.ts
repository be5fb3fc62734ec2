/** The options of the beam search, for the commands that transcribe. */
import { type Command, InvalidArgumentError } from "commander";
import { statIfPresent } from "../core/files.node.js";
import { type BeamOptions, MOST_WEIGHT, WIDEST_BEAM } from "../ctc/beam/options.js";
import { loadNgram } from "../text/load-ngram.js";
import { wholeNumber } from "./options.js";
import { readTextFile } from "./text-file.js";

export interface DecodingFlags extends Omit<BeamOptions, "lm" | "hotwords"> {
  lm?: string;
  hotwords?: string[];
}

export function withDecodingOptions(command: Command): Command {
  return command
    .option(
      "--beam <width>",
      "search this many texts at once (default: greedy, or 100 with --lm or --hotwords)",
      wholeNumber(1, WIDEST_BEAM),
    )
    .option("--lm <file>", "a language model in the ARPA format, gzipped or not")
    .option("--lm-weight <number>", "what the language model counts for (default: 0.5)", weight(0))
    .option("--word-bonus <number>", "what each word adds with a language model (default: 1.5)", weight(-MOST_WEIGHT))
    .option(
      "--hotwords <list>",
      "words and phrases to favour, with commas, or a file with one a line",
      (list, before: string[] = []) => [...before, list],
    )
    .option("--hotword-weight <number>", "what each letter of a hotword adds (default: 1)", weight(0));
}

/** Reads the files that the options name, which are its `sources`. */
export async function readDecoding(
  command: Command,
  { beam, lm, lmWeight, wordBonus, hotwords: lists = [], hotwordWeight }: DecodingFlags,
  signal: AbortSignal,
): Promise<{ decoding: BeamOptions; sources: string[] }> {
  if (lm === undefined && (lmWeight ?? wordBonus) !== undefined)
    command.error("error: --lm-weight and --word-bonus need --lm");
  if (lists.length === 0 && hotwordWeight !== undefined) command.error("error: --hotword-weight needs --hotwords");
  const sources = lm === undefined ? [] : [lm];
  const phrases: string[] = [];
  for (const list of lists) {
    // "AC/DC" is a hotword unless there is such a file.
    const isFile = /\.txt$/i.test(list) || (/^[^,]*[./\\][^,]*$/.test(list) && (await statIfPresent(list)));
    if (isFile) sources.push(list);
    phrases.push(isFile ? await readTextFile(list) : list);
  }
  const hotwords = phrases.flatMap((list) => list.split(/[,\r\n]/)).filter((phrase) => phrase.trim() !== "");
  const model = lm === undefined ? undefined : await loadNgram(lm, { signal });
  return { decoding: { beam, lm: model, lmWeight, wordBonus, hotwords, hotwordWeight }, sources };
}

function weight(least: number): (text: string) => number {
  return (text) => {
    if (text.trim() !== "" && Number(text) >= least && Number(text) <= MOST_WEIGHT) return Number(text);
    throw new InvalidArgumentError(`Expected a number from ${least} to ${MOST_WEIGHT}.`);
  };
}
