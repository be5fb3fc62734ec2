/** Many containers are a row of units that state their lengths. Here is how each of them does it. */
import { ascii, idAt } from "./byte-reader.js";
import { MP4_FRAMING } from "./mp4.js";
import type { Framing, UnitLength } from "./whole.js";

/** Enough for three packets of a transport stream, after part of one. */
export const START_BYTES = 800;

const SYNC_BYTE = 0x47;
const TRANSPORT_PACKET_BYTES = 188;
const PACK_CODE = 0x1ba;
const FLASH_TAGS = { sound: 8, picture: 9, script: 18 };
const ASF_OBJECTS = { header: "0&\xb2u", data: "6&\xb2u" };
const MXF_KEY = "\x06\x0e+4";
/** Only known names count, since programs append data of their own. */
const CAF_CHUNKS = "chan data desc free info kuki mark pakt peak strg uuid".split(" ");

/** A writer that cannot seek leaves 0, or a size just under 2 or 4 GiB. */
const ifStated = (size: number): number | undefined => (size > 0 && size % 2 ** 31 < 0x7f000000 ? size : undefined);

/** The file is one unit. Writers disagree on whether its size counts the header, so the header is left out. */
function oneUnit(id: string, sizeAt: number, isLittleEndian = false): UnitLength {
  return (fields, at) =>
    idAt(fields, at) === id ? ifStated(fields.getUint32(at + sizeAt, isLittleEndian)) : undefined;
}

/** Each gigabyte is a chunk of its own. */
function avi(fields: DataView, at: number): number | undefined {
  const size = oneUnit("RIFF", 4, true)(fields, at);
  return size && 8 + size;
}

function asf(fields: DataView, at: number): number | undefined {
  if (!Object.values(ASF_OBJECTS).includes(idAt(fields, at))) return undefined;
  return Number(fields.getBigUint64(at + 16, true)) || undefined;
}

function caf(fields: DataView, at: number): number | undefined {
  const size = Number(fields.getBigInt64(at + 4));
  return CAF_CHUNKS.includes(idAt(fields, at)) && size >= 0 ? 12 + size : undefined;
}

/** A tag has a header of 11 bytes, and ends with 4 that repeat its size. */
function flash(fields: DataView, at: number): number | undefined {
  const isTag = Object.values(FLASH_TAGS).includes(fields.getUint8(at));
  return isTag ? 11 + (fields.getUint32(at) & 0xffffff) + 4 : undefined;
}

/** A camera puts a time code before each packet. */
function transportStream(timeCodeBytes: number): UnitLength {
  return (fields, at) =>
    fields.getUint8(at + timeCodeBytes) === SYNC_BYTE ? timeCodeBytes + TRANSPORT_PACKET_BYTES : undefined;
}

/** Pack headers, of MPEG-1 or with the stuffing of MPEG-2; packets; and on a Video CD, zeros between them. */
function programStream(fields: DataView, at: number): number | undefined {
  const code = fields.getUint32(at);
  if (code === PACK_CODE) return fields.getUint8(at + 4) & 0x40 ? 14 + (fields.getUint8(at + 13) & 7) : 12;
  if (code > PACK_CODE && code <= 0x1ff) return 6 + fields.getUint16(at + 4);
  return fields.getUint8(at) === 0 ? 1 : undefined;
}

/** A key of 16 bytes, and then a size: one byte, or a count of bytes and those. */
function mxf(fields: DataView, at: number): number | undefined {
  if (idAt(fields, at) !== MXF_KEY) return undefined;
  const first = fields.getUint8(at + 16);
  if (first < 0x80) return 17 + first;
  const digits = Array.from({ length: first & 0xf }, (_, place) => fields.getUint8(at + 17 + place));
  return 17 + digits.length + digits.reduce((size, digit) => size * 256 + digit, 0);
}

/** Each pattern tells a container by its start, and matches the bytes before its first unit. */
const CONTAINERS: readonly [RegExp, UnitLength][] = [
  [/^(?=FORM)/, oneUnit("FORM", 4)],
  [/^(?=\.snd)/, oneUnit(".snd", 8)],
  [/^(?=RIFF....WAVE)/s, oneUnit("RIFF", 4, true)],
  [/^(?=RIFF....AVI )/s, avi],
  [/^(?=0&\xb2u)/, asf],
  [/^caff..../s, caf],
  [/^(?=....ftyp)/s, MP4_FRAMING.unitLength],
  [/^FLV.{10}/s, flash],
  [/^(?=\0\0.\xba)/s, programStream],
  [/^(?=..\+4)/s, mxf],
  // A capture can start within a packet.
  [/^.{0,187}?(?=G.{187}G.{187}G)/s, transportStream(0)],
  [/^.{0,191}?(?=....G.{191}G.{191}G)/s, transportStream(4)],
];

export function framingOf(start: Uint8Array): Framing | undefined {
  const text = ascii(start, 0, START_BYTES);
  for (const [pattern, unitLength] of CONTAINERS) {
    const match = pattern.exec(text);
    if (match) return { firstUnit: match[0].length, unitLength };
  }
  return undefined;
}
