/** WAV in its RIFF, big-endian RIFX and 64-bit RF64 forms. mediabunny misreads RIFX and odd bit depths. */
import { type ReadSample, readALaw, readMuLaw } from "../pcm.js";
import { ascii, type ByteReader, dataViewOf } from "../sources/byte-reader.js";
import { audioError, concatenatedError, type Track, truncatedError, UnsupportedAudio } from "../track.js";

interface Format {
  readonly sampleRate: number;
  readonly channels: number;
  readonly sampleBytes: number;
  readonly readSample: ReadSample;
}

const TAGS = { integer: 1, float: 3, aLaw: 6, muLaw: 7, extensible: 0xfffe } as const;
const BLOCK_BYTES = 2 ** 17;
/** A stream may be live. */
const STREAM_BLOCK_SECONDS = 0.1;
const MAX_HEADER_BYTES = 64;
/** How far past the samples, and the tags that may follow them, another file's header is looked for. */
const NEXT_HEADER_SEARCH_BYTES = 1024;
/** Less than this after the stated end is too short for a word, and may be padding or a tag. */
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

  function checkComplete(bytes: number | undefined): void {
    if (statedBytes === undefined || bytes === undefined || seconds(bytes) >= seconds(statedBytes)) return;
    throw truncatedError(name, seconds(bytes), seconds(statedBytes));
  }

  /** Whether samples follow the stated end, as when a recorder is killed before it updates the size. */
  function hasMoreAudio(following: Uint8Array): boolean {
    if (following.some((_, at) => at < NEXT_HEADER_SEARCH_BYTES && isWav(following.subarray(at))))
      throw concatenatedError(name, "end to end");
    return (
      seconds(following.length) >= MIN_OVERRUN_SECONDS &&
      !isChunkOrTag(following.subarray(following[0] === 0 ? Number(statedBytes) % 2 : 0))
    );
  }

  const followingBytes = Math.min(
    Math.ceil(MIN_OVERRUN_SECONDS * sampleRate) * frameBytes + NEXT_HEADER_SEARCH_BYTES,
    MAX_FOLLOWING_BYTES,
  );
  async function* blocks(): AsyncGenerator<Float32Array[]> {
    const maxFrames = info.kind === "stream" ? sampleRate * STREAM_BLOCK_SECONDS : Infinity;
    const [start, blockBytes] = [
      reader.position,
      Math.ceil(Math.min(BLOCK_BYTES / frameBytes, maxFrames)) * frameBytes,
    ];
    const partialFrame = (statedBytes ?? 0) % frameBytes;
    for await (const bytes of reader.pieces(blockBytes, statedBytes && statedBytes - partialFrame))
      yield deinterleave(bytes, format);
    checkComplete(reader.position - start);
    if (!hasMoreAudio((await reader.peek(partialFrame + followingBytes)).subarray(partialFrame))) return;
    for await (const bytes of reader.pieces(blockBytes)) yield deinterleave(bytes, format);
  }

  checkComplete(available);
  const end = reader.position + (statedBytes ?? 0);
  const isAudioToEnd =
    statedBytes === undefined ||
    (available !== undefined && hasMoreAudio(await reader.byteSource.read(end, end + followingBytes)));
  const bytes = isAudioToEnd ? available : statedBytes;
  return { name, sampleRate, channels, duration: bytes && seconds(bytes), blocks: blocks(), [Symbol.dispose]() {} };
}

/** A RIFF chunk has a four-character id and, unlike most samples that happen to spell one, a size below 2^24. */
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
    const [id, size] = [ascii(header, 0), dataViewOf(header).getUint32(4, littleEndian)];
    if (id === "data" && format) {
      const bytes = longSize ?? size;
      return { format, statedBytes: isPlaceholder(bytes, await reader.peek(4)) ? undefined : bytes };
    }
    const body = await reader.peek(Math.min(size, MAX_HEADER_BYTES));
    if (id === "fmt " && body.length >= 16) format = parseFormat(name, dataViewOf(body), littleEndian);
    if (id === "ds64" && body.length >= 16) longSize = Number(dataViewOf(body).getBigUint64(8, true));
    await reader.skip(size + (size % 2));
  }
  throw audioError(name, "its WAV header is damaged or cut short");
}

/** A program that writes to a pipe, or never finished, leaves 0 or nearly the largest size there is. */
function isPlaceholder(size: number, following: Uint8Array): boolean {
  if (size === 0) return !["LIST", "id3 ", "ID3 "].includes(ascii(following, 0));
  return [2 ** 31, 2 ** 32, 2 ** 63, 2 ** 64].some((limit) => size <= limit && limit - size <= 2 ** 17);
}

function parseFormat(name: string, view: DataView, littleEndian: boolean): Format {
  const [outerTag, channels, frameBytes, bits] = [0, 2, 12, 14].map((offset) => view.getUint16(offset, littleEndian));
  const tag = outerTag === TAGS.extensible && view.byteLength >= 28 ? view.getUint32(24, littleEndian) : outerTag;
  const sampleBytes = Math.ceil(bits / 8);
  const readSample = sampleReader(tag, sampleBytes, littleEndian);
  if (!readSample || channels === 0 || frameBytes > channels * sampleBytes) {
    const form = `format ${tag}, ${bits} bits, ${channels} channels in ${frameBytes} bytes`;
    throw new UnsupportedAudio(name, `its kind of WAV (${form}) is not built in`);
  }
  return { sampleRate: view.getUint32(4, littleEndian), channels, sampleBytes, readSample };
}

function sampleReader(tag: number, bytes: number, littleEndian: boolean): ReadSample | undefined {
  if (tag === TAGS.float && bytes === 4) return (view, at) => view.getFloat32(at, littleEndian);
  if (tag === TAGS.float && bytes === 8) return (view, at) => view.getFloat64(at, littleEndian);
  if (tag === TAGS.muLaw && bytes === 1) return readMuLaw;
  if (tag === TAGS.aLaw && bytes === 1) return readALaw;
  if (tag !== TAGS.integer || bytes < 1 || bytes > 8) return undefined;
  if (bytes === 1) return (view, at) => view.getUint8(at) / 128 - 1;
  if (bytes === 2) return (view, at) => view.getInt16(at, littleEndian) / 2 ** 15;
  if (bytes > 3) return (view, at) => view.getInt32(littleEndian ? at + bytes - 4 : at, littleEndian) / 2 ** 31;
  const [high, low] = littleEndian ? [1, 0] : [0, 2];
  return (view, at) => (view.getInt16(at + high, littleEndian) * 256 + view.getUint8(at + low)) / 2 ** 23;
}

function deinterleave(bytes: Uint8Array, { channels, sampleBytes, readSample }: Format): Float32Array[] {
  const view = dataViewOf(bytes);
  return Array.from({ length: channels }, (_, channel) => {
    const samples = new Float32Array(Math.floor(bytes.length / (channels * sampleBytes)));
    for (let i = 0; i < samples.length; i++) samples[i] = readSample(view, (i * channels + channel) * sampleBytes);
    return samples;
  });
}
