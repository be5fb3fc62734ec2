import type { Cue } from "./cues.js";
import { MARKUP, type SubtitleFormat } from "./markup.js";

export function writeSrt(cues: readonly Cue[]): string {
  return cues.map((cue, index) => `${index + 1}\n${timedText(cue, "srt")}`).join("");
}

export function writeVtt(cues: readonly Cue[]): string {
  const sourceOf = (each?: Cue): Cue["cue"] => (each?.cue?.format === "vtt" ? each.cue : undefined);
  const body = cues.map((each) => [sourceOf(each)?.lead, timedText(each, "vtt")].filter(Boolean).join("\n")).join("");
  const tail = sourceOf(cues.at(-1))?.tail;
  return (body.startsWith("WEBVTT") ? "" : "WEBVTT\n\n") + body + (tail ? `${tail}\n` : "");
}

/** Markup and settings mean something only in the format that they were read from. */
function timedText({ start, end, text, cue }: Cue, format: SubtitleFormat): string {
  const kept = cue?.format === format ? cue : undefined;
  const times = [start, end].map((seconds) => timestamp(seconds, format === "srt" ? "," : ".")).join(" --> ");
  // An empty line would end the cue.
  const lines = (kept?.markup ?? MARKUP[format].escape(text)).split(/[\r\n]/).filter((line) => line.trim() !== "");
  return `${[kept?.settings ? `${times} ${kept.settings}` : times, ...lines].join("\n")}\n\n`;
}

export function timestamp(seconds: number, decimalMark: string): string {
  const total = Math.round(seconds * 1000);
  const digits = (value: number, count: number): string => String(Math.floor(value)).padStart(count, "0");
  const clock = [total / 3_600_000, (total / 60_000) % 60, (total / 1000) % 60].map((part) => digits(part, 2));
  return clock.join(":") + decimalMark + digits(total % 1000, 3);
}
