import { checkChoice, invalidArgument } from "../core/errors.js";
import type { Transcript } from "./transcript.js";

const WRITERS = {
  txt: ({ text }: Transcript): string => `${text}\n`,
  json: (transcript: Transcript): string => `${JSON.stringify(transcript, undefined, 2)}\n`,
};

/** A way to write a transcript. */
export type Format = keyof typeof WRITERS;

export const FORMATS = Object.keys(WRITERS) as readonly Format[];

/**
 * A transcript as the contents of a file.
 *
 * @example
 * console.log(formatTranscript(await transcribe("talk.mp3"), "json"));
 */
export function formatTranscript(transcript: Transcript, format: Format): string {
  if (typeof transcript?.text !== "string")
    throw invalidArgument("formatTranscript: the transcript", "what a task gave", transcript);
  checkChoice("formatTranscript: the format", format, FORMATS);
  return WRITERS[format](transcript);
}
