/** The decoding flags that `transcribe` and `evaluate` share. */
import type { Command } from "commander";
import { statIfPresent } from "../core/files.node.js";
import type { OptionsOf } from "../core/options.js";
import { ARCHITECTURES } from "../models/architectures.js";
import { DECODING_OPTIONS, type TranscribeOptions } from "../tasks/transcribe/transcribe.js";
import { loadNgram } from "../text/load-ngram.js";
import { withFlags } from "./flags.js";
import { readTextFile } from "./text-file.js";

export interface DecodingFlags extends Omit<OptionsOf<typeof DECODING_OPTIONS>, "lm" | "alignModel"> {
  alignModel?: string;
  lm?: string;
  encoding?: string;
}

/** What looks like a file name: it has a list's extension, starts like a path, or has a folder and an extension. */
const FILE_NAME =
  /^[^,]*\.(txt|csv|tsv|lst|list|md|json|xlsx?)$|^(\.{0,2}|~|[a-z]:)[/\\]|^[^,]*[/\\][^,]*\.[a-z]{1,5}$/i;

export function withDecodingOptions(command: Command): Command {
  // Each use of the flag is a list or a file, and the library checks the phrases once they have been read.
  const { hotwords, ...others } = DECODING_OPTIONS;
  return withFlags(command, others, scopeOf).option(
    "--hotwords <list>",
    scopeOf("hotwords") + hotwords.help,
    (list, before: string[] = []) => [...before, list],
  );
}

function scopeOf(name: string): string {
  const labels = ARCHITECTURES.filter(({ options }) => name in options).map(({ label }) => label);
  return labels.length > 0 && labels.length < ARCHITECTURES.length
    ? `for ${new Intl.ListFormat("en", { type: "disjunction" }).format(labels)}: `
    : "";
}

/** Reads the files that the flags name, and lists their paths in `sources`. */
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
  const given = Object.fromEntries(Object.entries(flags).filter(([name]) => name in DECODING_OPTIONS));
  return {
    decoding: {
      ...given,
      hotwords: lists.length > 0 ? hotwords : undefined,
      lm: lm === undefined ? undefined : await loadNgram(lm, { signal }),
    },
    sources,
  };
}
