/** The container library would stop where a second FLAC file starts. */
import { ascii, type ByteReader } from "../sources/byte-reader.js";
import { joinedRecordings } from "../track.js";

const PIECE_BYTES = 2 ** 14;
/** The marker, and the header of a first block of 34 bytes. */
const START_BYTES = 8;
const FIRST_BYTE = 0x66;

/** Gives the bytes, and throws if a second file starts. */
export async function* oneFlacFile(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const start = reader.position;
  const peek = (): Promise<Uint8Array> => reader.peek(PIECE_BYTES + START_BYTES);
  for (let ahead = await peek(); ahead.length > 0; ahead = await peek()) {
    const from = reader.position === start ? 1 : 0;
    for (let at = ahead.indexOf(FIRST_BYTE, from); at >= 0; at = ahead.indexOf(FIRST_BYTE, at + 1)) {
      if (startsFlac(ahead, at)) throw joinedRecordings(reader.byteSource.info.name, "end to end");
    }
    yield await reader.take(PIECE_BYTES);
  }
}

const startsFlac = (bytes: Uint8Array, at: number): boolean =>
  ascii(bytes, at) === "fLaC" && ascii(bytes, at + 5, 3) === "\0\0\x22";
