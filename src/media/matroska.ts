/** The container library takes a Matroska or WebM file to end wherever it stops making sense. */
import type { ByteReader } from "./byte-reader.js";
import { cutShort, joinedRecordings } from "./track.js";

const FILE_HEADER = [0x1a, 0x45, 0xdf, 0xa3];
const LONGEST_HEADER = 12;
const PIECE_BYTES = 2 ** 16;

export const isMatroska = (bytes: Uint8Array): boolean => FILE_HEADER.every((byte, index) => bytes[index] === byte);

/**
 * Gives the bytes, and throws if they end within an element or a second file starts. An element is an id, a size and a content.
 * A live recording leaves the outer ones' sizes open, and those are entered.
 */
export async function* wholeMatroska(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const { name } = reader.feed.info;
  const start = reader.position;
  for (let ahead = await reader.peek(LONGEST_HEADER); ahead.length > 0; ahead = await reader.peek(LONGEST_HEADER)) {
    if (isMatroska(ahead) && reader.position > start) throw joinedRecordings(name, "end to end");
    // No element starts so, but the zeros that fill a recorder's last block do.
    if (ahead[0] === 0) return;
    const sizeAt = numberLength(ahead[0]);
    const headerBytes = sizeAt + numberLength(ahead[sizeAt]);
    const end = reader.position + headerBytes + contentSize(ahead.subarray(sizeAt, headerBytes));
    yield* reader.pieces(PIECE_BYTES, end - reader.position);
    if (reader.position < end) throw cutShort(name);
  }
}

/** It is told by the zeros that lead the first byte. */
const numberLength = (firstByte = 0): number => Math.clz32(firstByte) - 23;

/** 0 for an open size, which is all ones. */
function contentSize(bytes: Uint8Array): number {
  const digits = Array.from(bytes, (byte, index) => (index === 0 ? byte & (0xff >> bytes.length) : byte));
  const isOpen = digits.every((digit, index) => digit === (index === 0 ? 0xff >> bytes.length : 0xff));
  return isOpen ? 0 : digits.reduce((size, digit) => size * 256 + digit, 0);
}
