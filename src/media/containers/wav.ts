/** WAV in its RIFF, big-endian RIFX and 64-bit RF64 forms. The container library misreads RIFX and odd bit depths. */
import { ascii, type ByteReader, fieldsOf } from "../sources/byte-reader.js";
import { audioError, cutShort, ForeignAudio, joinedRecordings, type Track } from "../track.js";

interface Format {
  readonly sampleRate: number;
  readonly channels: number;
  readonly sampleBytes: number;
  readonly readSample: ReadSample;
}

type ReadSample = (fields: DataView, offset: number) => number;

const TAGS = { integer: 1, float: 3, aLaw: 6, muLaw: 7, extensible: 0xfffe } as const;
const BLOCK_BYTES = 2 ** 17;
const MAX_HEADER_BYTES = 64;
/** How far past the samples, and the tags that may follow them, another file's header is looked for. */
const JOINED_BYTES = 1024;
/** Less than this after the stated end is no word, and may be padding or a tag. */
const MIN_OVERRUN_SECONDS = 0.25;
const MAX_FOLLOWING_BYTES = 2 ** 24;

export function isWav(start: Uint8Array): boolean {
  return ["RIFF", "RIFX", "RF64", "BW64"].includes(ascii(start, 0)) && ascii(start, 8) === "WAVE";
}

export async function openWav(reader: ByteReader): Promise<Track> {
  const { info } = reader.byteSource;
  const { name } = info;
  const { format, statedBytes } = await readHeader(reader);
  const { sampleRate, channels, sampleBytes } = format;
  const frameBytes = channels * sampleBytes;
  const seconds = (bytes: number): number => Math.floor(bytes / frameBytes) / sampleRate;
  const available = info.kind === "file" ? info.size - reader.position : undefined;

  function checkWhole(bytes: number | undefined): void {
    if (statedBytes === undefined || bytes === undefined || seconds(bytes) >= seconds(statedBytes)) return;
    throw cutShort(name, seconds(bytes), seconds(statedBytes));
  }

  /** A recorder that is killed leaves the size that it last wrote. */
  function goesOn(following: Uint8Array): boolean {
    if (following.some((_, at) => at < JOINED_BYTES && isWav(following.subarray(at))))
      throw joinedRecordings(name, "end to end");
    return (
      seconds(following.length) >= MIN_OVERRUN_SECONDS &&
      !isChunkOrTag(following.subarray(following[0] === 0 ? Number(statedBytes) % 2 : 0))
    );
  }

  const followingBytes = Math.min(
    Math.ceil(MIN_OVERRUN_SECONDS * sampleRate) * frameBytes + JOINED_BYTES,
    MAX_FOLLOWING_BYTES,
  );
  async function* blocks(): AsyncGenerator<Float32Array[]> {
    const [start, blockBytes] = [reader.position, Math.ceil(BLOCK_BYTES / frameBytes) * frameBytes];
    const partialFrame = (statedBytes ?? 0) % frameBytes;
    for await (const bytes of reader.pieces(blockBytes, statedBytes && statedBytes - partialFrame))
      yield deinterleave(bytes, format);
    checkWhole(reader.position - start);
    if (!goesOn((await reader.peek(partialFrame + followingBytes)).subarray(partialFrame))) return;
    for await (const bytes of reader.pieces(blockBytes)) yield deinterleave(bytes, format);
  }

  checkWhole(available);
  const end = reader.position + (statedBytes ?? 0);
  const isAllSound =
    statedBytes === undefined ||
    (available !== undefined && goesOn(await reader.byteSource.read(end, end + followingBytes)));
  const bytes = isAllSound ? available : statedBytes;
  return { name, sampleRate, channels, duration: bytes && seconds(bytes), blocks: blocks(), [Symbol.dispose]() {} };
}

/** A chunk has a name in letters, and a size that samples which spell one would not give. */
function isChunkOrTag(bytes: Uint8Array): boolean {
  return /^(ID3|TAG|APETAGEX|LYRICSBEGIN|[\w ]{4}...\0)/s.test(ascii(bytes, 0, 11));
}

/** Reads up to the first sample. */
async function readHeader(reader: ByteReader): Promise<{ format: Format; statedBytes: number | undefined }> {
  const { name } = reader.byteSource.info;
  const littleEndian = ascii(await reader.take(12), 0) !== "RIFX";
  let format: Format | undefined;
  let longSize: number | undefined;

  for (let header = await reader.take(8); header.length === 8; header = await reader.take(8)) {
    const [id, size] = [ascii(header, 0), fieldsOf(header).getUint32(4, littleEndian)];
    if (id === "data" && format) {
      const bytes = longSize ?? size;
      return { format, statedBytes: isPlaceholder(bytes, await reader.peek(4)) ? undefined : bytes };
    }
    const body = await reader.peek(Math.min(size, MAX_HEADER_BYTES));
    if (id === "fmt " && body.length >= 16) format = parseFormat(name, fieldsOf(body), littleEndian);
    if (id === "ds64" && body.length >= 16) longSize = Number(fieldsOf(body).getBigUint64(8, true));
    await reader.skip(size + (size % 2));
  }
  throw audioError(name, "its WAV header is damaged or cut short");
}

/** A program that writes to a pipe, or never finished, leaves 0 or nearly the largest size there is. */
function isPlaceholder(size: number, following: Uint8Array): boolean {
  if (size === 0) return !["LIST", "id3 ", "ID3 "].includes(ascii(following, 0));
  return [2 ** 31, 2 ** 32, 2 ** 63, 2 ** 64].some((limit) => size <= limit && limit - size <= 2 ** 17);
}

function parseFormat(name: string, fields: DataView, littleEndian: boolean): Format {
  const [outerTag, channels, frameBytes, bits] = [0, 2, 12, 14].map((offset) => fields.getUint16(offset, littleEndian));
  const tag = outerTag === TAGS.extensible && fields.byteLength >= 28 ? fields.getUint32(24, littleEndian) : outerTag;
  const sampleBytes = Math.ceil(bits / 8);
  const readSample = sampleReader(tag, sampleBytes, littleEndian);
  if (!readSample || channels === 0 || frameBytes > channels * sampleBytes) {
    const form = `format ${tag}, ${bits} bits, ${channels} channels in ${frameBytes} bytes`;
    throw new ForeignAudio(name, `its kind of WAV (${form}) is not built in`);
  }
  return { sampleRate: fields.getUint32(4, littleEndian), channels, sampleBytes, readSample };
}

function sampleReader(tag: number, bytes: number, littleEndian: boolean): ReadSample | undefined {
  if (tag === TAGS.float && bytes === 4) return (fields, at) => fields.getFloat32(at, littleEndian);
  if (tag === TAGS.float && bytes === 8) return (fields, at) => fields.getFloat64(at, littleEndian);
  if (tag === TAGS.muLaw && bytes === 1) return (fields, at) => fromMuLaw(fields.getUint8(at)) / 32768;
  if (tag === TAGS.aLaw && bytes === 1) return (fields, at) => fromALaw(fields.getUint8(at)) / 32768;
  if (tag !== TAGS.integer || bytes < 1 || bytes > 8) return undefined;
  if (bytes === 1) return (fields, at) => fields.getUint8(at) / 128 - 1;
  if (bytes === 2) return (fields, at) => fields.getInt16(at, littleEndian) / 2 ** 15;
  if (bytes > 3) return (fields, at) => fields.getInt32(littleEndian ? at + bytes - 4 : at, littleEndian) / 2 ** 31;
  const [high, low] = littleEndian ? [1, 0] : [0, 2];
  return (fields, at) => (fields.getInt16(at + high, littleEndian) * 256 + fields.getUint8(at + low)) / 2 ** 23;
}

function deinterleave(bytes: Uint8Array, { channels, sampleBytes, readSample }: Format): Float32Array[] {
  const fields = fieldsOf(bytes);
  return Array.from({ length: channels }, (_, channel) => {
    const samples = new Float32Array(Math.floor(bytes.length / (channels * sampleBytes)));
    for (let i = 0; i < samples.length; i++) samples[i] = readSample(fields, (i * channels + channel) * sampleBytes);
    return samples;
  });
}

// ITU-T G.711: a sign, three bits of exponent and four of mantissa.

function fromMuLaw(code: number): number {
  const bits = ~code;
  const magnitude = ((((bits & 15) << 3) + 132) << ((bits >> 4) & 7)) - 132;
  return bits & 128 ? -magnitude : magnitude;
}

function fromALaw(code: number): number {
  const bits = code ^ 0x55;
  const [exponent, step] = [(bits >> 4) & 7, ((bits & 15) << 4) + 8];
  const magnitude = exponent === 0 ? step : (step + 256) << (exponent - 1);
  return bits & 128 ? magnitude : -magnitude;
}
