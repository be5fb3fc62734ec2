/**
 * ffmpeg reads several containers as far as they go, and says nothing of a cut. Each of them is a row of units that
 * state their lengths, so a cut shows as a last unit that ends after the file does.
 */
import { ascii, type ByteReader, fieldsOf } from "./byte-reader.js";
import type { Feed } from "./feed.js";
import { SIGNATURE_BYTES } from "./signatures.js";
import { cutShort } from "./track.js";

/** The length of the unit at `at`. NaN ends the search: what lies there is no unit, or was written to a pipe. */
type Framing = (fields: DataView, at: number) => number;

const PIECE_BYTES = 2 ** 18;
const LONGEST_HEADER = 32;
const SYNC_BYTE = 0x47;
const TRANSPORT_PACKET_BYTES = 188;

/** The first four bytes of ASF's header and data objects, and of every key in MXF. */
const [ASF_HEADER, ASF_DATA, MXF_KEY] = [0x3026b275, 0x3626b275, 0x060e2b34];
const FLASH_TAGS = { sound: 8, picture: 9, script: 18 };

const startsWith = (fields: DataView, at: number, id: string): boolean =>
  [...id].every((letter, place) => fields.getUint8(at + place) === letter.charCodeAt(0));

/** A writer that cannot seek leaves 0, or the most that it can state. */
const ifStated = (size: number): number => (size > 0 && size < 0x7f000000 ? size : Number.NaN);

/** Writers disagree on whether the size counts the header, so the header is left out. */
const sizedHeader =
  (id: string, place: number): Framing =>
  (fields, at) =>
    startsWith(fields, at, id) ? ifStated(fields.getUint32(at + place)) : Number.NaN;

/** Each gigabyte is a chunk of its own. */
const avi: Framing = (fields, at) =>
  startsWith(fields, at, "RIFF") ? 8 + ifStated(fields.getUint32(at + 4, true)) : Number.NaN;

const asf: Framing = (fields, at) =>
  [ASF_HEADER, ASF_DATA].includes(fields.getUint32(at))
    ? Math.max(Number(fields.getBigUint64(at + 16, true)), 24)
    : Number.NaN;

/** Tags follow the header. Each unit ends with four bytes that repeat its size. */
function flash(fields: DataView, at: number): number {
  const isTag = Object.values(FLASH_TAGS).includes(fields.getUint8(at));
  if (isTag) return 11 + (fields.getUint32(at) & 0xffffff) + 4;
  return startsWith(fields, at, "FLV") ? fields.getUint32(at + 5) + 4 : Number.NaN;
}

/** A camera puts a time code before each packet. */
const transportStream =
  (timeCodeBytes: number): Framing =>
  (fields, at) =>
    fields.getUint8(at + timeCodeBytes) === SYNC_BYTE ? timeCodeBytes + TRANSPORT_PACKET_BYTES : Number.NaN;

/** Pack headers, of MPEG-1 or with stuffing of MPEG-2, and packets. */
function programStream(fields: DataView, at: number): number {
  const code = fields.getUint32(at);
  if (code === 0x1ba) return fields.getUint8(at + 4) & 0x40 ? 14 + (fields.getUint8(at + 13) & 7) : 12;
  return code > 0x1ba && code <= 0x1ff ? 6 + fields.getUint16(at + 4) : Number.NaN;
}

/** A key of 16 bytes, and then a size: one byte, or a count of bytes and those. */
function mxf(fields: DataView, at: number): number {
  if (fields.getUint32(at) !== MXF_KEY) return Number.NaN;
  const first = fields.getUint8(at + 16);
  if (first < 0x80) return 17 + first;
  const digits = Array.from({ length: first & 0xf }, (_, place) => fields.getUint8(at + 17 + place));
  return 17 + digits.length + digits.reduce((size, digit) => size * 256 + digit, 0);
}

/** By how a file starts. */
const FRAMINGS: readonly [RegExp, Framing][] = [
  [/^FORM/, sizedHeader("FORM", 4)],
  [/^\.snd/, sizedHeader(".snd", 8)],
  [/^RIFF....AVI /s, avi],
  [/^0&\xb2u/, asf],
  [/^FLV/, flash],
  [/^G.{187}G.{187}G/s, transportStream(0)],
  [/^....G.{191}G.{191}G/s, transportStream(4)],
  [/^\0\0.\xba/s, programStream],
  [/^..\+4/s, mxf],
];

function framingOf(start: Uint8Array): Framing {
  const text = ascii(start, 0, SIGNATURE_BYTES);
  return FRAMINGS.find(([signature]) => signature.test(text))?.[1] ?? (() => Number.NaN);
}

/** From the unit at `at`, to the first that starts after the piece. `bytes` go on past the piece, if the file does. */
function skipUnits(framing: Framing, bytes: Uint8Array, at: number): number {
  const end = Math.min(bytes.length, PIECE_BYTES);
  if (!(at < end)) return at;
  // The cut may lie within a header. This filling makes a long size of a missing one, and a packet of a time code.
  const padded = new Uint8Array(end + LONGEST_HEADER).fill(SYNC_BYTE, bytes.length);
  padded.set(bytes);
  let next = at;
  for (const fields = fieldsOf(padded); next < end; ) next += framing(fields, next);
  return next;
}

/** Throws if a file of `size` bytes ends within a unit. */
export async function checkWhole({ info, read }: Feed, size: number): Promise<void> {
  const framing = framingOf(await read(0, SIGNATURE_BYTES));
  let next = 0;
  while (next < size) {
    const bytes = await read(next, next + PIECE_BYTES + LONGEST_HEADER);
    if (bytes.length === 0) break;
    next += skipUnits(framing, bytes, 0);
  }
  if (next > size) throw cutShort(info.name);
}

/** Gives the bytes, and throws if they end within a unit. */
export async function* wholePieces(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const framing = framingOf(await reader.peek(SIGNATURE_BYTES));
  let next = 0;
  for (;;) {
    const bytes = await reader.peek(PIECE_BYTES + LONGEST_HEADER);
    if (bytes.length === 0) break;
    next = reader.position + skipUnits(framing, bytes, next - reader.position);
    yield await reader.take(PIECE_BYTES);
  }
  if (next > reader.position) throw cutShort(reader.feed.info.name);
}
