/** Between plain text and the text of a cue, in each format. */
import { decodeHTML } from "entities/decode";

export type SubtitleFormat = "srt" | "vtt";

/** SRT has no escapes. A word joiner cannot be seen, and keeps players from taking what it parts for markup. */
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
};
