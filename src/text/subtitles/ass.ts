/** Advanced SubStation Alpha, and SSA. All but the times of its dialogue is kept as it was written. */
import type { CueSource } from "../transcript.js";
import type { Cue } from "./cues.js";
import { lineError, MARKUP } from "./markup.js";
import { timestamp } from "./write.js";

const COLUMNS = "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text";
const DEFAULT_SETTINGS = "0,Start,End,Default,,0,0,0,";
const DEFAULT_HEADER = `[Script Info]
ScriptType: v4.00+
PlayResX: 384
PlayResY: 288

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, Underline, \
StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, MarginR, MarginV, Encoding
Style: Default,Arial,16,&H00FFFFFF,&H00FFFFFF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,1,0,2,10,10,10,1

[Events]
Format: ${COLUMNS}`;

export const isAss = (lines: readonly string[]): boolean =>
  /^\s*(?:\[(?:Script Info|V4\+? Styles|Events)\]\s*$|Dialogue:[^,]*,\d+:)/i.test(
    lines.find((line) => /^\s*[^\s;]/.test(line)) ?? "",
  );

/** Sorted by their old times, since a file may list them by style. What is not speech goes in `lead` and `tail`. */
export function assCues(lines: readonly string[]): CueSource[] {
  const columnsOf = (format: string): string[] =>
    format
      .toLowerCase()
      .split(",")
      .map((name) => name.trim());
  const events: { start: number; cue: CueSource }[] = [];
  let [columns, others, header] = [columnsOf(COLUMNS), [] as string[], undefined as string | undefined];
  for (const [index, line] of lines.entries()) {
    const [, kind = "", rest = ""] = /^\s*(Format|Dialogue)\s*:\s*(.*)$/is.exec(line) ?? [];
    if (/format/i.test(kind) && columnsOf(rest).includes("text")) columns = columnsOf(rest);
    const fields = rest.split(",");
    const markup = fields.splice(columns.length - 1).join(",");
    const [start, end] = ["start", "end"].map((name) => secondsOf(fields[columns.indexOf(name)]));
    if (/dialogue/i.test(kind) && (rest.split(",").length < columns.length || Number.isNaN(start + end)))
      throw lineError(index, `must have the fields ${columns.join(", ")}, with two times`);
    if (!/dialogue/i.test(kind) || MARKUP.ass.plain(markup).trim() === "") {
      others.push(line);
      continue;
    }
    const settings = fields.with(columns.indexOf("start"), "Start").with(columns.indexOf("end"), "End").join(",");
    const lead = header === undefined ? "" : others.join("\n");
    header ??= others.join("\n");
    events.push({ start, cue: { format: "ass", markup, settings, ...(lead && { lead }) } });
    others = [];
  }
  const cues = events.sort((a, b) => a.start - b.start).map(({ cue }) => cue);
  if (cues.length === 0) return cues;
  cues[0].lead = [header || DEFAULT_HEADER, cues[0].lead].filter(Boolean).join("\n");
  if (others.some((line) => line.trim() !== "")) cues[cues.length - 1].tail = others.join("\n").trimEnd();
  return cues;
}

export function writeAss(cues: readonly Cue[]): string {
  const lines = cues.flatMap(({ start, end, text, cue }) => {
    const kept = cue?.format === "ass" ? cue : undefined;
    const [from, to] = [start, end].map((seconds) =>
      timestamp(Math.round(seconds * 100) / 100, ".").replace(/^0|0$/g, ""),
    );
    const fields = (kept?.settings ?? DEFAULT_SETTINGS).replace(/\bStart\b/, from).replace(/\bEnd\b/, to);
    return [kept?.lead, `Dialogue: ${fields},${kept?.markup ?? MARKUP.ass.escape(text)}`, kept?.tail].filter(Boolean);
  });
  const hasHeader = cues[0]?.cue?.format === "ass" && /^\s*\[Events\]/im.test(cues[0].cue.lead ?? "");
  return `${[...(hasHeader ? [] : [DEFAULT_HEADER]), ...lines].join("\n")}\n`;
}

/** NaN if it is no time. */
function secondsOf(time = ""): number {
  const [, hours, minutes, seconds] = /^\s*(-?\d+):(-?\d+):(-?[\d.]+)\s*$/.exec(time) ?? [];
  return 3600 * Number(hours) + 60 * Number(minutes) + Number(seconds);
}
