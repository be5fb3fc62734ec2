/** How the commands that transcribe get from sound to text. */
import { type Command, InvalidArgumentError } from "commander";
import { statIfPresent } from "../core/files.node.js";
import { BEAM_OPTIONS, type BeamOptions, MOST_WEIGHT, WIDEST_BEAM } from "../ctc/beam/options.js";
import type { TranscribeOptions } from "../tasks/transcribe.js";
import { WHISPER_OPTIONS, type WhisperOptions } from "../tasks/whisper/options.js";
import { loadNgram } from "../text/load-ngram.js";
import { languageTag, wholeNumber } from "./options.js";
import { readTextFile } from "./text-file.js";

export interface DecodingFlags extends Omit<BeamOptions, "lm" | "hotwords">, WhisperOptions {
  alignModel?: string;
  lm?: string;
  hotwords?: string[];
}

export function withDecodingOptions(command: Command): Command {
  return command
    .option("--language <tag>", "for Whisper: what is spoken (default: told from the speech)", languageTag)
    .option("--prompt <text>", "for Whisper: text that the speech seems to follow, for its style and spellings")
    .option("--no-fallback", "for Whisper: keep a window's text even if it loops or scores badly")
    .option(
      "--seed <number>",
      "for Whisper: the seed of that fallback's sampling (default: 0)",
      wholeNumber(0, Number.MAX_SAFE_INTEGER),
    )
    .option("--align", "for Whisper: take exact word times from a CTC model")
    .option("--align-model <name>", "that model, for speech that is not English")
    .option(
      "--beam <width>",
      "search this many texts at once (default: greedy; for CTC, 100 with --lm or --hotwords)",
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
    .option("--hotword-weight <number>", "what each letter of a hotword adds (default: 1)", weight(0));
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
  const sources = lm === undefined ? [] : [lm];
  const phrases: string[] = [];
  for (const list of lists) {
    // "AC/DC" is a hotword unless there is such a file.
    const isFile = /\.txt$/i.test(list) || (/^[^,]*[./\\][^,]*$/.test(list) && (await statIfPresent(list)));
    if (isFile) sources.push(list);
    phrases.push(isFile ? await readTextFile(list) : list);
  }
  const hotwords = phrases.flatMap((list) => list.split(/[,\r\n]/)).filter((phrase) => phrase.trim() !== "");
  const given = Object.fromEntries(
    [...BEAM_OPTIONS, ...WHISPER_OPTIONS, "alignModel" as const].map((name) => [name, flags[name]]),
  );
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
