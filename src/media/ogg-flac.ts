/** FLAC in Ogg, which the container library does not read, but the FLAC decoder does. */
import { ascii, type ByteReader, fieldsOf } from "./byte-reader.js";
import { withExactScale } from "./codecs.js";
import { audioError, type Track } from "./track.js";

// Offsets in the first page.
const MARKER = 37;
const STREAM_INFO = 55;
/** Silence compresses a thousandfold, so the pieces are small. */
const PIECE_BYTES = 2 ** 14;

export function isOggFlac(start: Uint8Array): boolean {
  return ascii(start, 0) === "OggS" && ascii(start, MARKER) === "fLaC" && start.length >= STREAM_INFO + 8;
}

export async function openOggFlac(reader: ByteReader): Promise<Track> {
  const { name } = reader.feed.info;
  // 20 bits of sample rate, 3 of channels, 5 of depth, and 36 of length, which is 0 if unknown.
  const packed = fieldsOf(await reader.peek(STREAM_INFO + 8)).getBigUint64(STREAM_INFO);
  const [sampleRate, channels, length] = [packed >> 44n, ((packed >> 41n) & 7n) + 1n, packed % 2n ** 36n].map(Number);
  const decoder = new (await import("@wasm-audio-decoders/flac")).FLACDecoder();
  await decoder.ready;

  async function* blocks(): AsyncGenerator<Float32Array[]> {
    for (let atEnd = false; !atEnd; ) {
      const piece = await reader.take(PIECE_BYTES);
      atEnd = piece.length === 0;
      const { channelData, errors } = withExactScale(await (atEnd ? decoder.flush() : decoder.decode(piece)));
      if (errors.length > 0) throw audioError(name, `it is damaged (${errors[0].message})`);
      if (channelData.length > 0) yield channelData;
    }
  }

  const duration = length / sampleRate || undefined;
  return { name, sampleRate, channels, duration, blocks: blocks(), [Symbol.dispose]: () => decoder.free() };
}
