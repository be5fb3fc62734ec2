/** Detects truncated, damaged or concatenated Matroska and WebM files, where mediabunny would silently stop or skip. */
import type { ByteReader } from "../sources/byte-reader.js";
import { audioError, concatenatedError, truncatedError } from "../track.js";
import { containerOf } from "./signatures.js";

const MAX_HEADER = 12;
const PIECE_BYTES = 2 ** 16;
/** The first bytes of the ids of the Segment, which holds the whole recording, and of a Cluster of its blocks. */
const [SEGMENT, CLUSTER] = [0x18, 0x1f];
/** Those of a Cluster's children, Void and CRC-32. The Segment's own children have ids of four bytes. */
const SHORT_IDS = [0xe7, 0xa7, 0xab, 0xa3, 0xa0, 0xaf, 0x58, 0xec, 0xbf];

/**
 * Passes the bytes through, walking the EBML elements (id, size, content) down to the blocks. It throws if the bytes end
 * within one, if a second file starts, or if a Segment that states its size holds anything else.
 */
export async function* validateMatroska(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const { name } = reader.byteSource.info;
  const start = reader.position;
  // A live recording leaves it unknown.
  let segmentEnd: number | undefined;
  for (let ahead = await reader.peek(MAX_HEADER); ahead.length > 0; ahead = await reader.peek(MAX_HEADER)) {
    const { position } = reader;
    if (containerOf(ahead) === "matroska" && position > start) throw concatenatedError(name, "end to end");
    // Taggers append their own data.
    if (segmentEnd && position >= segmentEnd) return;
    const sizeAt = vintLength(ahead[0]);
    if (segmentEnd && sizeAt !== 4 && !SHORT_IDS.includes(ahead[0]))
      throw audioError(name, `it is damaged at byte ${position}`);
    const headerBytes = sizeAt + vintLength(ahead[sizeAt]);
    // A recorder may fill its last block with zeros, and Chromium's pieces end with the first byte of the next id.
    if (ahead[0] === 0 || headerBytes > ahead.length) break;
    const size = contentSize(ahead.subarray(sizeAt, headerBytes));
    if (ahead[0] === SEGMENT && size > 0) segmentEnd = position + headerBytes + size;
    const descends = ahead[0] === SEGMENT || (ahead[0] === CLUSTER && segmentEnd);
    const length = headerBytes + (descends ? 0 : size);
    yield* reader.pieces(PIECE_BYTES, length);
    if (reader.position < position + length) throw truncatedError(name);
  }
  if (segmentEnd && reader.position < segmentEnd) throw truncatedError(name);
}

/** An EBML variable-length integer has one byte more than its first byte has leading zeros. */
const vintLength = (firstByte = 0): number => 1 + Math.min(Math.clz32(firstByte << 24), 8);

/** 0 for an unknown size, which is all ones. */
function contentSize(bytes: Uint8Array): number {
  const digits = Array.from(bytes, (byte, index) => (index === 0 ? byte & (0xff >> bytes.length) : byte));
  const isUnknownSize = digits.every((digit, index) => digit === (index === 0 ? 0xff >> bytes.length : 0xff));
  return isUnknownSize ? 0 : digits.reduce((size, digit) => size * 256 + digit, 0);
}
