import { ascii } from "../sources/byte-reader.js";

/** Magic bytes of the containers that could be mistaken for MP3, since MP3 frames may lie in their first bytes. */
const SIGNATURES = {
  flac: /^fLaC/,
  matroska: /^.E\xdf\xa3/s,
  mp4: /^....ftyp/s,
  /** AVI, Flash and ASF. */
  other: /^(RIFF|FLV|0&\xb2u)/,
  /** A program stream, or a transport stream's packets with or without time codes. A capture can start within one. */
  mpeg: /^(\0\0.\xba|.{0,191}(G(.{187}G){4}|G(.{191}G){4}))/s,
};

export const SIGNATURE_BYTES = 1000;

export function containerOf(start: Uint8Array): keyof typeof SIGNATURES | undefined {
  const text = ascii(start, 0, SIGNATURE_BYTES);
  return (Object.keys(SIGNATURES) as (keyof typeof SIGNATURES)[]).find((name) => SIGNATURES[name].test(text));
}
