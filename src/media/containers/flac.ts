/** Detects concatenated FLAC files, where mediabunny would silently stop after the first. */
import { ascii, type ByteReader } from "../sources/byte-reader.js";
import { concatenatedError } from "../track.js";

const PIECE_BYTES = 2 ** 14;
/** "fLaC", and the header of the 34-byte STREAMINFO block. */
const START_BYTES = 8;
const FIRST_BYTE = 0x66;

/** Passes the bytes through, and throws if a second file starts. */
export async function* validateFlac(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const start = reader.position;
  const peek = (): Promise<Uint8Array> => reader.peek(PIECE_BYTES + START_BYTES);
  for (let ahead = await peek(); ahead.length > 0; ahead = await peek()) {
    const from = reader.position === start ? 1 : 0;
    for (let at = ahead.indexOf(FIRST_BYTE, from); at >= 0; at = ahead.indexOf(FIRST_BYTE, at + 1)) {
      if (startsFlac(ahead, at)) throw concatenatedError(reader.byteSource.info.name, "end to end");
    }
    yield await reader.take(PIECE_BYTES);
  }
}

const startsFlac = (bytes: Uint8Array, at: number): boolean =>
  ascii(bytes, at) === "fLaC" && ascii(bytes, at + 5, 3) === "\0\0\x22";
