/** How the commands that transcribe get from sound to text. */
import { type Command, InvalidArgumentError } from "commander";
import { statIfPresent } from "../core/files.node.js";
import { type BeamOptions, MOST_WEIGHT, WIDEST_BEAM } from "../ctc/beam/options.js";
import type { ModelOptions } from "../models/registry.js";
import { DECODING_OPTIONS, type TranscribeOptions } from "../tasks/transcribe/transcribe.js";
import { loadNgram } from "../text/load-ngram.js";
import { languageTag, wholeNumber } from "./options.js";
import { readTextFile } from "./text-file.js";

export interface DecodingFlags extends Omit<BeamOptions, "lm" | "hotwords">, ModelOptions {
  speechDetection?: boolean;
  alignModel?: string;
  lm?: string;
  encoding?: string;
  hotwords?: string[];
}

/** By the extension of a list, by the start of a path, or by a folder and any extension. */
const FILE_NAME =
  /^[^,]*\.(txt|csv|tsv|lst|list|md|json|xlsx?)$|^(\.{0,2}|~|[a-z]:)[/\\]|^[^,]*[/\\][^,]*\.[a-z]{1,5}$/i;

export function withDecodingOptions(command: Command): Command {
  return command
    .option("--language <tags>", "for Whisper: what is spoken, or candidates such as de,en (default: any)", (list) =>
      list.split(",").map((tag) => languageTag(tag.trim())),
    )
    .option("--translate", "for Whisper: write the text in English")
    .option("--prompt <text>", "for Whisper: text that the speech seems to follow, for its style and spellings")
    .option("--no-fallback", "for Whisper: do not decode an unsure text again")
    .option(
      "--seed <number>",
      "for Whisper: the seed of that fallback's sampling (default: 0)",
      wholeNumber(0, Number.MAX_SAFE_INTEGER),
    )
    .option("--align", "for Whisper: take exact word times from a CTC model")
    .option("--align-model <name>", "that model, for speech that is not English")
    .option(
      "--beam <width>",
      "search this many texts at once (default: for Whisper, 5 where greedy is unsure; for CTC, 100 with --lm or --hotwords)",
      wholeNumber(1, WIDEST_BEAM),
    )
    .option("--lm <file>", "for CTC models: a language model in the ARPA format, gzipped or not")
    .option("--lm-weight <number>", "what the language model counts for (default: 0.5)", weight(0))
    .option("--word-bonus <number>", "what each word adds with a language model (default: 1.5)", weight(-MOST_WEIGHT))
    .option(
      "--hotwords <list>",
      "words and phrases to favour, with commas, or a file with one a line",
      (list, before: string[] = []) => [...before, list],
    )
    .option("--hotword-weight <number>", "what each letter of a hotword adds (default: 1)", weight(0))
    .option("--no-speech-detection", "give the model all sound, also what seems to be music, such as a song");
}

/** Reads the files that the options name, which are its `sources`. */
export async function readDecoding(
  command: Command,
  flags: DecodingFlags,
  signal: AbortSignal,
): Promise<{ decoding: TranscribeOptions; sources: string[] }> {
  const { lm, lmWeight, wordBonus, hotwords: lists = [], hotwordWeight } = flags;
  if (lm === undefined && (lmWeight ?? wordBonus) !== undefined)
    command.error("error: --lm-weight and --word-bonus need --lm");
  if (lists.length === 0 && hotwordWeight !== undefined) command.error("error: --hotword-weight needs --hotwords");
  if (flags.translate && (flags.align || flags.alignModel !== undefined))
    command.error("error: --align needs the spoken words, so it does not go with --translate");
  const sources = lm === undefined ? [] : [lm];
  const phrases: string[] = [];
  for (const list of lists) {
    // "AC/DC" and "Node.js" are hotwords unless there is such a file.
    const isFile = FILE_NAME.test(list) || (/^[^,]*[./\\][^,]*$|\.txt$/.test(list) && (await statIfPresent(list)));
    if (isFile) sources.push(list);
    phrases.push(isFile ? await readTextFile(list, flags.encoding) : list);
  }
  const hotwords = phrases
    .flatMap((list) => list.split(/[,;\t\r\n]/))
    .map((phrase) => phrase.trim().replaceAll(/^"|"$/g, ""))
    .filter(Boolean);
  const given = Object.fromEntries(Object.entries(flags).filter(([name]) => DECODING_OPTIONS.includes(name)));
  return {
    decoding: { ...given, hotwords, lm: lm === undefined ? undefined : await loadNgram(lm, { signal }) },
    sources,
  };
}

function weight(least: number): (text: string) => number {
  return (text) => {
    if (text.trim() !== "" && Number(text) >= least && Number(text) <= MOST_WEIGHT) return Number(text);
    throw new InvalidArgumentError(`Expected a number from ${least} to ${MOST_WEIGHT}.`);
  };
}
