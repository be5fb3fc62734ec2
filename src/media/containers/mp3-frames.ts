/** The framing of MPEG audio, layers II and III: frames with a four-byte header, among tags and stray bytes. */
import { ascii, type ByteReader } from "../sources/byte-reader.js";
import { truncatedError } from "../track.js";

export interface FrameHeader {
  readonly sampleRate: number;
  readonly channels: number;
  readonly samples: number;
  readonly byteLength: number;
}

export type Frame = FrameHeader & { readonly bytes: Uint8Array };

/** In kbit/s, by the header's index. */
const BITRATES = {
  mpeg1Layer2: [0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
  mpeg1Layer3: [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
  mpeg2: [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
};
const SAMPLE_RATES = [44_100, 48_000, 32_000];
/** By the version bits: MPEG 2.5, none, 2 and 1. */
const RATE_DIVISORS = [4, 0, 2, 1];
const SEARCH_BYTES = 2 ** 12;
/** A search window, plus the frames that confirm a sync word at its end. */
export const LOOKAHEAD_BYTES = 3 * SEARCH_BYTES;
const ID3_HEADER_BYTES = 10;

export async function skipId3Tags(reader: ByteReader): Promise<void> {
  for (
    let size = id3Size(await reader.peek(ID3_HEADER_BYTES), 0);
    size > 0;
    size = id3Size(await reader.peek(ID3_HEADER_BYTES), 0)
  ) {
    await reader.skip(size);
  }
}

/** Whether there is a confirmed frame sync within the first `SEARCH_BYTES`. */
export function hasFrameSync(bytes: Uint8Array): boolean {
  return bytes.subarray(0, SEARCH_BYTES).some((_, at) => isFrameSync(bytes, at));
}

export async function* framesOf(reader: ByteReader): AsyncGenerator<Frame> {
  let isInSync = false;
  for (let ahead = await reader.peek(LOOKAHEAD_BYTES); ahead.length > 0; ahead = await reader.peek(LOOKAHEAD_BYTES)) {
    const header: FrameHeader | undefined = isInSync || isFrameSync(ahead, 0) ? parseHeader(ahead, 0) : undefined;
    if (header && header.byteLength > ahead.length) throw truncatedError(reader.byteSource.info.name);
    isInSync = header !== undefined;
    if (header) yield { ...header, bytes: await reader.take(header.byteLength) };
    else await reader.skip(id3Size(ahead, 0) || bytesToResync(ahead));
  }
}

function bytesToResync(bytes: Uint8Array): number {
  const searched = bytes.subarray(0, SEARCH_BYTES);
  const next = searched.findIndex((_, at) => at > 0 && (isFrameSync(bytes, at) || id3Size(bytes, at) > 0));
  return next < 0 ? searched.length : next;
}

/** Confirms a sync word by three consecutive headers, since stray bytes often look like one. */
function isFrameSync(bytes: Uint8Array, at: number): boolean {
  const first = parseHeader(bytes, at);
  const second = first && parseHeader(bytes, at + first.byteLength);
  const third = second && parseHeader(bytes, at + first.byteLength + second.byteLength);
  return third !== undefined && [second?.sampleRate, third.sampleRate].every((rate) => rate === first?.sampleRate);
}

function parseHeader(bytes: Uint8Array, at: number): FrameHeader | undefined {
  if (bytes[at] !== 0xff || bytes[at + 1] < 0xe0 || at + 4 > bytes.length) return undefined;
  const [version, layer] = [(bytes[at + 1] >> 3) & 3, 4 - ((bytes[at + 1] >> 1) & 3)];
  const isMpeg1 = version === 3;
  const bitrate = (isMpeg1 ? (layer === 3 ? BITRATES.mpeg1Layer3 : BITRATES.mpeg1Layer2) : BITRATES.mpeg2)[
    bytes[at + 2] >> 4
  ];
  const sampleRate = SAMPLE_RATES[(bytes[at + 2] >> 2) & 3] / RATE_DIVISORS[version];
  if ((layer !== 2 && layer !== 3) || !bitrate || !Number.isFinite(sampleRate)) return undefined;
  const samples = layer === 3 && !isMpeg1 ? 576 : 1152;
  const byteLength = Math.floor((samples * bitrate * 125) / sampleRate) + ((bytes[at + 2] >> 1) & 1);
  return { sampleRate, channels: bytes[at + 3] >> 6 === 3 ? 1 : 2, samples, byteLength };
}

/** The whole length of an ID3v2 tag that starts at `at`, or 0. Its size is a syncsafe integer: 7 bits a byte. */
function id3Size(bytes: Uint8Array, at: number): number {
  if (bytes[at] !== 0x49 || ascii(bytes, at, 3) !== "ID3" || !(bytes[at + 3] <= 4)) return 0;
  const digits = bytes.subarray(at + 6, at + ID3_HEADER_BYTES);
  return digits.every((digit) => digit < 128)
    ? ID3_HEADER_BYTES + digits.reduce((size, digit) => size * 128 + digit, 0)
    : 0;
}
