import { checkChoice, checkOptions } from "../core/checks.js";
import { invalidArgument } from "../core/errors.js";
import { type OptionsOf, parseOptions, wholeNumber } from "../core/options.js";
import { writeAss } from "./subtitles/ass.js";
import { cuesOf } from "./subtitles/cues.js";
import { writeSrt, writeVtt } from "./subtitles/write.js";
import { writeTextGrid } from "./textgrid.js";
import type { Transcript } from "./transcript.js";

/** A way to write a transcript. */
export type Format = "txt" | "json" | "srt" | "vtt" | "ass" | "textgrid" | "ctm";

export const SUBTITLE_OPTIONS = {
  /** The longest line of a cue in subtitles. The default is 42. */
  maxLineChars: wholeNumber(1, 1000, "the longest line of a subtitle (default: 42)"),
};

/** The options of `formatTranscript`. */
export interface FormatOptions extends OptionsOf<typeof SUBTITLE_OPTIONS> {
  /** The recording's name in CTM. The default is "audio". */
  name?: string;
}

const WRITERS: Readonly<Record<Format, (transcript: Transcript, options: Required<FormatOptions>) => string>> = {
  txt: ({ text }) => `${text}\n`,
  json: (transcript) => `${JSON.stringify(transcript, undefined, 2)}\n`,
  srt: (transcript, { maxLineChars }) => writeSrt(cuesOf(transcript, maxLineChars)),
  vtt: (transcript, { maxLineChars }) => writeVtt(cuesOf(transcript, maxLineChars)),
  ass: (transcript, { maxLineChars }) => writeAss(cuesOf(transcript, maxLineChars)),
  textgrid: writeTextGrid,
  ctm: writeCtm,
};

export const FORMATS = Object.keys(WRITERS) as readonly Format[];

/**
 * A transcript as the contents of a file.
 *
 * @example
 * console.log(formatTranscript(await transcribe("talk.mp3"), "srt", { maxLineChars: 32 }));
 */
export function formatTranscript(transcript: Transcript, format: Format, options: FormatOptions = {}): string {
  if (typeof transcript?.text !== "string" || !Array.isArray(transcript.segments))
    throw invalidArgument("formatTranscript: the transcript", "what a task gave", transcript);
  checkChoice("formatTranscript: the format", format, FORMATS);
  checkOptions("formatTranscript", options, ["maxLineChars", "name"]);
  const { maxLineChars = 42 } = parseOptions("formatTranscript", SUBTITLE_OPTIONS, options);
  const { name = "audio" } = options;
  if (typeof name !== "string" || name === "") throw invalidArgument("formatTranscript: the name", "some text", name);
  return WRITERS[format](transcript, { maxLineChars, name });
}

/** NIST CTM. White space separates the fields, and a line that starts with ";;" is a comment. */
function writeCtm({ segments }: Transcript, { name }: Required<FormatOptions>): string {
  const [recording, field] = [name.replaceAll(/[\s\p{Cc}]|^;/gu, "_"), (value: number): string => value.toFixed(3)];
  return segments
    .flatMap(({ words }) => words)
    .map(
      ({ word, start, end, score }) =>
        `${recording} 1 ${field(start)} ${field(end - start)} ${word.replaceAll(/\s/g, "_")} ${field(score)}\n`,
    )
    .join("");
}
