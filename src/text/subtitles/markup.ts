/** Between plain text and the text of a cue, in each format. */
import { decodeHTML } from "entities/decode";
import { OssicleError } from "../../core/errors.js";

export type SubtitleFormat = "srt" | "vtt" | "ass";

/** SRT has no escapes. An invisible word joiner breaks up any text that a player would parse as markup. */
const JOINER = "\u2060";

interface Markup {
  escape(text: string): string;
  plain(source: string): string;
}

export const MARKUP: Readonly<Record<SubtitleFormat, Markup>> = {
  srt: {
    escape: (text) => text.replaceAll(/<(?=[^<]*>)|\{(?=\\|\w:)|\\|--(?=>)|&(?=#?\w+;)/g, `$&${JOINER}`),
    plain: (source) =>
      source
        .replaceAll(/<\/?(?:[bius]|font\b[^<>]*)>|\{\\[^{}]*\}/gi, "")
        .replaceAll(new RegExp(`(?<=[<{\\\\&-])${JOINER}`, "g"), ""),
  },
  vtt: {
    escape: (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
    // Ruby text repeats the words that it stands over.
    plain: (source) => decodeHTML(source.replaceAll(/<rt>[^<]*|<\/?(?:[biucv]|lang|ruby|rt)(?:[.\s][^<>]*)?>/g, "")),
  },
  ass: {
    escape: (text) =>
      text
        .replaceAll("\\", `\\${JOINER}`)
        .replaceAll(/[{}]/g, "\\$&")
        .replaceAll(/\s*[\r\n]\s*/g, "\\N"),
    plain: (source) =>
      withoutTags(source).replaceAll(
        /\\[Nnh{}\u2060]/g,
        ([, code]) => ({ N: "\n", n: " ", h: " ", [JOINER]: "\\" })[code] ?? code,
      ),
  },
};

/** Removes ASS override tags. From \p1 to \p0 the text is a vector drawing. */
function withoutTags(source: string): string {
  let isDrawing = false;
  return source.replaceAll(/(?<!\\)\{([^{}]*)\}([^{]*)/g, (_, tags: string, text: string) => {
    for (const [, scale] of tags.matchAll(/\\p(\d)/g)) isDrawing = scale !== "0";
    return isDrawing ? "" : text;
  });
}

export const lineError = (line: number, problem: string): OssicleError =>
  new OssicleError("BAD_TEXT", `Cannot read the subtitles: line ${line + 1} ${problem}.`);
