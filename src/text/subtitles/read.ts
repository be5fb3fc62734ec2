/** Reads SRT and WebVTT for their text. The times are what is to be replaced, so any will do. */
import { OssicleError } from "../../core/errors.js";
import type { CueSource } from "../transcript.js";
import { MARKUP, type SubtitleFormat } from "./markup.js";

export interface ReadCue {
  readonly text: string;
  readonly cue: CueSource;
}

const TIME = String.raw`-?\d+(?::\d+){1,3}(?:[.,]\d+)?`;
const TIMING = new RegExp(String.raw`^\s*${TIME}\s*-->\s*${TIME}(.*)$`);
/** The start of a timing line, whether or not the rest is sound. */
const ANY_TIMING = /^\s*\d+:\d[\d:.,]*\s*[-–—]+\s?>/;
const COUNTER = /^\s*\d+\s*$/;
/** A title or a credit may stand above an SRT file's first cue. */
const MOST_LEADING_LINES = 5;

/** `undefined` if the text is not subtitles. Its lines must end in `\n`. */
export function readSubtitles(content: string): ReadCue[] | undefined {
  const lines = content.trimStart().split("\n");
  const isVtt = /^WEBVTT(\s|$)/.test(lines[0]);
  if (!isVtt && !lines.slice(0, MOST_LEADING_LINES).some((line) => ANY_TIMING.test(line))) return undefined;
  const broken = lines.find((line) => ANY_TIMING.test(line) && !TIMING.test(line));
  if (broken) {
    const line = content.split("\n").indexOf(broken) + 1;
    throw new OssicleError(
      "BAD_TEXT",
      `Cannot read the subtitles: line ${line} must be two times with --> between them.`,
    );
  }
  const timings = lines.flatMap((line, index) => (TIMING.test(line) ? [index] : []));
  const format: SubtitleFormat = isVtt ? "vtt" : "srt";
  let end = 0;
  return timings.map((timing, index) => {
    const lead = lines.slice(end, timing).join("\n").trimStart();
    const next = timings.at(index + 1);
    const rest = lines.slice(timing + 1, next);
    const body = isVtt ? vttBody(rest) : srtBody(rest, next !== undefined);
    end = timing + 1 + body.length;
    // Times within a VTT cue would be wrong once it has moved.
    const markup = body
      .map((line) => line.trimEnd())
      .filter(Boolean)
      .join("\n")
      .replaceAll(/<[\d:]+\.\d{3}>/g, "");
    const settings = (TIMING.exec(lines[timing]) as RegExpExecArray)[1].trim();
    return {
      text: MARKUP[format].plain(markup).trim(),
      cue: { format, markup, ...(isVtt && lead && { lead }), ...(settings && { settings }) },
    };
  });
}

/** A cue ends at an empty line. Notes, styles and the next cue's name come after that. */
function vttBody(lines: readonly string[]): readonly string[] {
  const end = lines.findIndex((line, index) => line === "" || (index > 0 && line.trim() === ""));
  return end < 0 ? lines : lines.slice(0, end);
}

/** People leave empty lines out, and put them within cues, so all but the next cue's number is text. */
function srtBody(lines: readonly string[], hasNext: boolean): readonly string[] {
  const last = lines.findLastIndex((line) => line.trim() !== "");
  const isCounter =
    hasNext && last >= 0 && COUNTER.test(lines[last]) && (last === lines.length - 1 || lines[last - 1]?.trim() === "");
  return isCounter ? lines.slice(0, last) : lines;
}
