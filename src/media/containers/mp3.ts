/** Gapless MP3. mediabunny would silently end a track where its rate changes, and keep the encoder's padding. */

import { DECODERS } from "../decoders/codecs.js";
import { ascii, type ByteReader, dataViewOf } from "../sources/byte-reader.js";
import { concatenatedError, type Track, truncatedError } from "../track.js";
import { type Frame, framesOf } from "./mp3-frames.js";

/** The Xing/Info header and LAME tag, which an encoder may put in a first frame without audio. */
interface XingHeader {
  readonly frames: number | undefined;
  /** Decoded samples to drop from the start and from the end. */
  readonly delay: number;
  readonly padding: number;
}

const DECODER_DELAY = 529;
const FRAMES_PER_BATCH = 32;
/** Held back until the end is known, since the padding can reach this far. */
const TAIL_FRAMES = 8;

export async function openMp3(reader: ByteReader): Promise<Track> {
  const { info } = reader.byteSource;
  const frames = framesOf(reader);
  const first: Frame = (await frames.next()).value;
  const { sampleRate, channels, samples } = first;
  const xing = parseXingHeader(first);
  const { frames: statedFrames, delay = 0, padding = 0 } = xing ?? {};
  const seconds = (frameCount: number): number => Math.max(frameCount * samples - delay - padding, 0) / sampleRate;

  async function* blocks(): AsyncGenerator<Float32Array[]> {
    const decoder = await DECODERS.mp3([]);
    const batch = xing ? [] : [first.bytes];
    let count = batch.length;
    try {
      for await (const frame of frames) {
        if (frame.sampleRate !== sampleRate) throw concatenatedError(info.name, "of different rates");
        count++;
        if (batch.push(frame.bytes) === FRAMES_PER_BATCH + TAIL_FRAMES) {
          yield* decoder.decode(batch.splice(0, FRAMES_PER_BATCH), delay);
        }
      }
      // Some encoders count the Xing frame itself.
      if (statedFrames && count + 1 < statedFrames)
        throw truncatedError(info.name, seconds(count), seconds(statedFrames));
      yield* decoder.decode(batch, delay, count === statedFrames ? count * samples - padding : Infinity);
    } finally {
      decoder.free();
    }
  }

  const frameCount =
    statedFrames ?? (info.kind === "file" ? 1 + (info.size - reader.position) / first.byteLength : undefined);
  return {
    name: info.name,
    sampleRate,
    channels,
    duration: frameCount && seconds(frameCount),
    blocks: blocks(),
    [Symbol.dispose]() {},
  };
}

/** The Xing header, and the LAME tag after it. They follow the frame's side information, whose length varies. */
function parseXingHeader({ bytes }: Frame): XingHeader | undefined {
  const start = [13, 21, 36].find((at) => ["Xing", "Info"].includes(ascii(bytes, at)));
  if (start === undefined) return undefined;
  const flags = bytes[start + 7];
  const frames = (flags & 1 && dataViewOf(bytes).getUint32(start + 8)) || undefined;
  // Each flag adds a field: the frame count, the byte count, a seek table and a quality.
  const tag = [4, 4, 100, 4].reduce((at, size, bit) => at + size * ((flags >> bit) & 1), start + 8);
  if (!/^(LAME|Lav[cf])/.test(ascii(bytes, tag))) return { frames, delay: 0, padding: 0 };
  const gaps = dataViewOf(bytes).getUint32(tag + 20);
  return {
    frames,
    delay: ((gaps >> 12) & 0xfff) + DECODER_DELAY,
    padding: Math.max((gaps & 0xfff) - DECODER_DELAY, 0),
  };
}
