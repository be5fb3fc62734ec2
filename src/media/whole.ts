/**
 * ffmpeg and the container library read many files as far as they go, and say nothing of a cut. It shows as a last unit
 * that ends after the file does. Where the units cannot be followed to the end, the file is let through.
 */
import { type ByteReader, fieldsOf } from "./byte-reader.js";
import type { Feed } from "./feed.js";
import { cutShort } from "./track.js";

/** The length of the unit at `at`, unless what lies there is no unit or leaves its length open. */
export type UnitLength = (fields: DataView, at: number) => number | undefined;

export interface Framing {
  readonly firstUnit: number;
  readonly unitLength: UnitLength;
}

/** No `UnitLength` reads further. */
const LONGEST_HEADER = 32;
const PIECE_BYTES = 2 ** 18;
const WINDOW_BYTES = PIECE_BYTES + LONGEST_HEADER;

/** Throws if a file of `size` bytes ends within a unit. It skips over the long ones. */
export async function checkWhole({ info, read }: Feed, size: number, framing?: Framing): Promise<void> {
  let next = framing?.firstUnit;
  while (framing && next !== undefined && next < size) {
    const window = await read(next, next + WINDOW_BYTES);
    if (window.length === 0) throw cutShort(info.name);
    next = unitAfter(window, next, next, framing.unitLength);
  }
  if (next !== undefined && next > size) throw cutShort(info.name);
}

/** Gives the bytes, and throws if they end within a unit. */
export async function* wholePieces(reader: ByteReader, framing?: Framing): AsyncGenerator<Uint8Array> {
  let next = framing?.firstUnit;
  for (let window = await reader.peek(WINDOW_BYTES); window.length > 0; window = await reader.peek(WINDOW_BYTES)) {
    if (framing && next !== undefined) next = unitAfter(window, reader.position, next, framing.unitLength);
    yield await reader.take(PIECE_BYTES);
  }
  if (next !== undefined && next > reader.position) throw cutShort(reader.feed.info.name);
}

/** Follows the units from the one at `first` through the piece that `window` starts with, which lies at `start`. */
function unitAfter(window: Uint8Array, start: number, first: number, unitLength: UnitLength): number | undefined {
  const end = Math.min(window.length, PIECE_BYTES);
  // The cut may lie within a header.
  const padded = new Uint8Array(end + LONGEST_HEADER);
  padded.set(window);
  const fields = fieldsOf(padded);
  let at = first - start;
  while (at < end) {
    const length = unitLength(fields, at);
    if (length === undefined) return undefined;
    at += length;
  }
  return start + at;
}
