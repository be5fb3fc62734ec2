/** The framing of Ogg (RFC 3533): pages, each of one logical stream, that carry packets in segments. */
import { joinArrays } from "../../core/arrays.js";
import { ascii, type ByteReader, dataViewOf } from "../sources/byte-reader.js";
import type { ByteSource } from "../sources/byte-source.js";
import { audioError, truncatedError } from "../track.js";

export interface Page {
  readonly serial: number;
  readonly sequence: number;
  readonly isFirst: boolean;
  readonly isLast: boolean;
  /** The granule position: how many samples the stream holds up to here. */
  readonly granule: number;
  /** The packets that end on this page. */
  readonly packets: Uint8Array[];
}

const MARKER = "OggS";
const HEADER_BYTES = 27;
const FULL_SEGMENT = 255;
const MAX_PAGE_BYTES = HEADER_BYTES + FULL_SEGMENT * (FULL_SEGMENT + 1);

/** Ogg's CRC-32 is not bit-reflected, unlike zlib's. */
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let remainder = byte << 24;
  for (let bit = 0; bit < 8; bit++) remainder = (remainder << 1) ^ (remainder < 0 ? 0x04c11db7 : 0);
  return remainder;
});

export function isOgg(start: Uint8Array): boolean {
  return ascii(start, 0) === MARKER;
}

export async function* pagesOf(reader: ByteReader): AsyncGenerator<Page> {
  const { name } = reader.byteSource.info;
  const unfinished = new Map<number, Uint8Array[]>();
  let page: Page | undefined;

  async function takeAll(count: number): Promise<Uint8Array> {
    const bytes = await reader.take(count);
    if (bytes.length === count) return bytes;
    throw truncatedError(name);
  }

  for (let next = await reader.peek(4); next.length > 0; next = await reader.peek(4)) {
    // Taggers append their own data after the last page.
    if (!isOgg(next) && page?.isLast) return;
    const header = await takeAll(HEADER_BYTES);
    if (!isOgg(header)) throw audioError(name, `it is damaged near byte ${reader.position}`);
    const fields = parseHeader(header);
    const lengths = await takeAll(header[HEADER_BYTES - 1]);
    const body = await takeAll(lengths.reduce((total, length) => total + length, 0));
    if (!hasValidCrc(header, lengths, body)) throw audioError(name, `it is damaged near byte ${reader.position}`);
    const segments = unfinished.get(fields.serial) ?? [];
    unfinished.set(fields.serial, segments);
    page = { ...fields, packets: [] };
    let offset = 0;
    for (const length of lengths) {
      segments.push(body.subarray(offset, offset + length));
      offset += length;
      if (length < FULL_SEGMENT) page.packets.push(joinArrays(Uint8Array, segments.splice(0)));
    }
    yield page;
  }
}

/** The granule of a file's last page, if that belongs to the stream `serial`. */
export async function finalGranule({ info, read }: ByteSource, serial: number): Promise<number | undefined> {
  if (info.kind !== "file") return undefined;
  const tail = await read(Math.max(info.size - MAX_PAGE_BYTES, 0), info.size);
  const start = tail.findLastIndex((_, at) => at + HEADER_BYTES <= tail.length && ascii(tail, at) === MARKER);
  const last = start < 0 ? undefined : parseHeader(tail.subarray(start));
  return last?.serial === serial ? last.granule : undefined;
}

function parseHeader(header: Uint8Array): Omit<Page, "packets"> {
  const fields = dataViewOf(header);
  return {
    isFirst: (header[5] & 2) !== 0,
    isLast: (header[5] & 4) !== 0,
    granule: Number(fields.getBigInt64(6, true)),
    serial: fields.getUint32(14, true),
    sequence: fields.getUint32(18, true),
  };
}

function hasValidCrc(header: Uint8Array, ...rest: Uint8Array[]): boolean {
  let crc = 0;
  for (const bytes of [header.slice().fill(0, 22, 26), ...rest]) {
    for (let i = 0; i < bytes.length; i++) crc = (crc << 8) ^ CRC_TABLE[(crc >>> 24) ^ bytes[i]];
  }
  return crc === dataViewOf(header).getInt32(22, true);
}
