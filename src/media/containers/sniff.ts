/** Tells encoded audio from raw samples, which can be any bytes. So only patterns that will not occur by chance count. */
import { ascii } from "../sources/byte-reader.js";
import { hasFrameSync, LOOKAHEAD_BYTES } from "./mp3-frames.js";
import { containerOf } from "./signatures.js";

export const SNIFF_BYTES = LOOKAHEAD_BYTES;

/** The containers that `containerOf` does not name. */
const SIGNATURE = /^(R.{7}WAVE|OggS|ID3[^ -\xff]|FORM....AIF|caff|#!AMR|\.snd|NIST_1A|riff)/s;
const ADTS_FRAMES = 4;

export function isEncodedAudio(start: Uint8Array): boolean {
  return (
    SIGNATURE.test(ascii(start, 0, 12)) ||
    containerOf(start) !== undefined ||
    hasFrameSync(start) ||
    start.some((_, at) => hasAdtsFrames(start, at, ADTS_FRAMES))
  );
}

/** AAC as radio streams have it. Each header gives its frame's length, in 13 bits. */
function hasAdtsFrames(bytes: Uint8Array, at: number, count: number): boolean {
  if (bytes[at] !== 0xff || (bytes[at + 1] & 0xf6) !== 0xf0) return false;
  const length = ((bytes[at + 3] & 3) << 11) | (bytes[at + 4] << 3) | (bytes[at + 5] >> 5);
  return (
    count === 1 ||
    (length > 0 && bytes[at + length + 2] === bytes[at + 2] && hasAdtsFrames(bytes, at + length, count - 1))
  );
}
