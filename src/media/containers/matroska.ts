/** The container library takes a Matroska or WebM file to end wherever it stops making sense. */
import type { ByteReader } from "../sources/byte-reader.js";
import { cutShort, joinedRecordings } from "../track.js";
import { containerOf } from "./signatures.js";

const MAX_HEADER = 12;
const PIECE_BYTES = 2 ** 16;
/** The first byte of the id of the element that holds the whole recording. */
const SEGMENT = 0x18;

/**
 * Gives the bytes, and throws if they end within an element or a second file starts. An element is an id, a size and a
 * content. A live recording leaves the outer ones' sizes open, and those are entered.
 */
export async function* wholeMatroska(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const { name } = reader.byteSource.info;
  const start = reader.position;
  let isComplete = false;
  for (let ahead = await reader.peek(MAX_HEADER); ahead.length > 0; ahead = await reader.peek(MAX_HEADER)) {
    if (containerOf(ahead) === "matroska" && reader.position > start) throw joinedRecordings(name, "end to end");
    // Taggers append their own data.
    if (isComplete) return;
    const sizeAt = numberLength(ahead[0]);
    const headerBytes = sizeAt + numberLength(ahead[sizeAt]);
    // A recorder may fill its last block with zeros, and Chromium's pieces end with the first byte of the next id.
    if (ahead[0] === 0 || headerBytes > ahead.length) return;
    const size = contentSize(ahead.subarray(sizeAt, headerBytes));
    const end = reader.position + headerBytes + size;
    isComplete = ahead[0] === SEGMENT && size > 0;
    yield* reader.pieces(PIECE_BYTES, end - reader.position);
    if (reader.position < end) throw cutShort(name);
  }
}

/** An id or a size has one byte more than there are leading zeros in its first. */
const numberLength = (firstByte = 0): number => 1 + Math.min(Math.clz32(firstByte << 24), 8);

/** 0 for an open size, which is all ones. */
function contentSize(bytes: Uint8Array): number {
  const digits = Array.from(bytes, (byte, index) => (index === 0 ? byte & (0xff >> bytes.length) : byte));
  const isOpen = digits.every((digit, index) => digit === (index === 0 ? 0xff >> bytes.length : 0xff));
  return isOpen ? 0 : digits.reduce((size, digit) => size * 256 + digit, 0);
}
