/** Detects truncated or concatenated Matroska and WebM files, where mediabunny would silently stop. */
import type { ByteReader } from "../sources/byte-reader.js";
import { concatenatedError, truncatedError } from "../track.js";
import { containerOf } from "./signatures.js";

const MAX_HEADER = 12;
const PIECE_BYTES = 2 ** 16;
/** The first byte of the id of the Segment element, which holds the whole recording. */
const SEGMENT = 0x18;

/**
 * Passes the bytes through, and throws if they end within an EBML element (id, size, content) or a second file starts.
 * A live recording leaves the outer elements' sizes unknown, so the walk descends into those.
 */
export async function* validateMatroska(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const { name } = reader.byteSource.info;
  const start = reader.position;
  let isComplete = false;
  for (let ahead = await reader.peek(MAX_HEADER); ahead.length > 0; ahead = await reader.peek(MAX_HEADER)) {
    if (containerOf(ahead) === "matroska" && reader.position > start) throw concatenatedError(name, "end to end");
    // Taggers append their own data.
    if (isComplete) return;
    const sizeAt = vintLength(ahead[0]);
    const headerBytes = sizeAt + vintLength(ahead[sizeAt]);
    // A recorder may fill its last block with zeros, and Chromium's pieces end with the first byte of the next id.
    if (ahead[0] === 0 || headerBytes > ahead.length) return;
    const size = contentSize(ahead.subarray(sizeAt, headerBytes));
    const end = reader.position + headerBytes + size;
    isComplete = ahead[0] === SEGMENT && size > 0;
    yield* reader.pieces(PIECE_BYTES, end - reader.position);
    if (reader.position < end) throw truncatedError(name);
  }
}

/** An EBML variable-length integer has one byte more than its first byte has leading zeros. */
const vintLength = (firstByte = 0): number => 1 + Math.min(Math.clz32(firstByte << 24), 8);

/** 0 for an unknown size, which is all ones. */
function contentSize(bytes: Uint8Array): number {
  const digits = Array.from(bytes, (byte, index) => (index === 0 ? byte & (0xff >> bytes.length) : byte));
  const isUnknownSize = digits.every((digit, index) => digit === (index === 0 ? 0xff >> bytes.length : 0xff));
  return isUnknownSize ? 0 : digits.reduce((size, digit) => size * 256 + digit, 0);
}
