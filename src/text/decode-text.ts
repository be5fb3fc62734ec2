import { getBOMEncoding, normalizeEncoding, TextDecoder } from "@exodus/bytes/encoding-browser.js";
import { unsupportedFormatOf } from "./unsupported-formats.js";

/** A WHATWG label, such as "windows-1252". */
export function isEncoding(label: string): boolean {
  return (normalizeEncoding(label) ?? "replacement") !== "replacement";
}

/** The WHATWG decode, in which a byte-order mark overrides `encoding`. A `problem` is a phrase for a message. */
export function decodeText(bytes: Uint8Array, encoding = "utf-8"): { text: string } | { problem: string } {
  try {
    const text = new TextDecoder(getBOMEncoding(bytes) ?? encoding, { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return { text };
  } catch {}
  const format = unsupportedFormatOf(String.fromCharCode(...bytes.subarray(0, 8)));
  if (format) return { problem: `it is ${format}. Save it as plain text` };
  const remedy = "Save it as UTF-8, or name its encoding, as in --encoding windows-1252";
  return { problem: `it is not ${encoding.toUpperCase()} text. ${remedy}` };
}
