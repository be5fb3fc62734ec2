/** Reads SRT, WebVTT and ASS for their text. Alignment replaces the times, so their values are ignored. */
import type { CueSource } from "../transcript.js";
import { assCues, isAss } from "./ass.js";
import { lineError, MARKUP } from "./markup.js";
import { withoutRepeats } from "./rolling.js";

export interface ReadCue {
  readonly text: string;
  readonly cue: CueSource;
}

const TIME = String.raw`-?\d{1,9}(?::\d{1,9}){1,3}(?:[.,]\d{1,20}){0,2}`;
const TIMING = new RegExp(String.raw`^\s*${TIME}\s*-->\s*${TIME}(.*)$`, "s");
const STARTS_TIMING = /^\s*-?\d+[:：]\s?\d[\d\s:：.,;]{0,40}-->/;
/** Two times with a damaged arrow. */
const TWO_TIMES = new RegExp(String.raw`^\s*${TIME}[-–—>\s]+${TIME}\s*$`);
const COUNTER = /^\s*\d+\s*$/;
/** A title or a credit may stand above an SRT file's first cue. */
const MAX_LEADING_LINES = 5;

const isBlank = (line: string): boolean => line.trim() === "";

/** `undefined` if the text is not subtitles. Its lines must end in `\n`. */
export function readSubtitles(content: string): ReadCue[] | undefined {
  const lines = content.split("\n");
  const cues = isAss(lines) ? assCues(lines) : timedCues(lines);
  return cues && withoutRepeats(cues).map((cue) => ({ text: MARKUP[cue.format].plain(cue.markup).trim(), cue }));
}

function timedCues(lines: readonly string[]): CueSource[] | undefined {
  const firstLines = lines.filter((line) => !isBlank(line)).slice(0, MAX_LEADING_LINES);
  const isVtt = /^\s*WEBVTT(\s|$)/.test(firstLines[0]);
  if (!isVtt && !firstLines.some((line) => STARTS_TIMING.test(line))) return undefined;
  const broken = lines.findIndex(
    (line) => !TIMING.test(line) && (STARTS_TIMING.test(line) || (TWO_TIMES.test(line) && /[.,]/.test(line))),
  );
  if (broken >= 0) throw lineError(broken, "must be two times with --> between them");
  const timings = lines.flatMap((line, index) => (TIMING.test(line) ? [index] : []));
  return isVtt ? vttCues(lines, timings) : srtCues(lines, timings);
}

/** People leave empty lines out, and put them within cues, so all but the next cue's number is text. */
function srtCues(lines: readonly string[], timings: readonly number[]): CueSource[] {
  const isNumbered = COUNTER.test(lines.slice(0, timings[0]).findLast((line) => !isBlank(line)) ?? "");
  return timings.map((timing, index) => {
    const body = lines.slice(timing + 1, timings.at(index + 1));
    const last = body.findLastIndex((line) => !isBlank(line));
    const standsApart = last > 0 && isBlank(body[last - 1]);
    const isCounter =
      index + 1 < timings.length &&
      COUNTER.test(body[last]) &&
      (standsApart || (isNumbered && last === body.length - 1));
    return cueOf("srt", lines[timing], isCounter ? body.slice(0, last) : body);
  });
}

/** A cue ends at an empty line. Notes, styles and the next cue's name come after that. */
function vttCues(lines: readonly string[], timings: readonly number[]): CueSource[] {
  let end = 0;
  return timings.map((timing, index) => {
    const lead = lines.slice(end, timing).join("\n").trimStart();
    const next = timings.at(index + 1);
    const rest = lines.slice(timing + 1, next);
    // A line of spaces is part of the text, unless nothing else separates two cues.
    const length = rest.includes("") ? rest.indexOf("") : next ? rest.findLastIndex(isBlank) : -1;
    const body = length < 0 ? rest : rest.slice(0, length);
    end = timing + 1 + body.length;
    checkBetweenCues(lines, end, next === undefined ? lines.length : next - 1);
    const tail = next === undefined ? lines.slice(end).join("\n").trim() : "";
    return { ...cueOf("vtt", lines[timing], body), ...(lead && { lead }), ...(tail && { tail }) };
  });
}

/** Text that belongs to no cue would be lost. */
function checkBetweenCues(lines: readonly string[], start: number, end: number): void {
  for (let line = start; line < end; line++) {
    if (isBlank(lines[line - 1]) && !/^(NOTE|STYLE|REGION)\b|^\s*$/.test(lines[line])) {
      throw lineError(line, "is in no cue and no note. An empty line ends a cue");
    }
  }
}

function cueOf(format: CueSource["format"], timing: string, body: readonly string[]): CueSource {
  const text = body
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .join("\n");
  // Times within a VTT cue would be wrong once it has moved.
  const markup = text.replaceAll(/<[\d:]+\.\d{3}>/g, "");
  const settings = (TIMING.exec(timing) as RegExpExecArray)[1].trim();
  return { format, markup, ...(settings && { settings }) };
}
