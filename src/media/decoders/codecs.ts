/** The decoders for compressed audio. Each is loaded when a file first needs it. */
import type { FLACDecodedAudio } from "@wasm-audio-decoders/flac";
import type { OggVorbisDecoder } from "@wasm-audio-decoders/ogg-vorbis";
import { dataViewOf } from "../sources/byte-reader.js";

export type Codec = "flac" | "mp3" | "opus" | "vorbis";

export interface PacketDecoder {
  /** Encoder delay in samples (Opus's pre-skip), where the codec and not the container states it. */
  readonly delay: number;
  /** Yields the channels of the next packets, if they complete any, cut to the positions from `start` up to `end`. */
  decode(packets: Uint8Array[], start: number, end?: number): AsyncGenerator<Float32Array[]>;
  free(): void;
}

interface Decoded {
  readonly channelData: Float32Array[];
  readonly errors: readonly { message: string }[];
}

type OggPage = Parameters<OggVorbisDecoder["decodeOggPages"]>[0][number];

/** Each takes its codec's header packets. */
export const DECODERS: Readonly<Record<Codec, (headers: readonly Uint8Array[]) => Promise<PacketDecoder>>> = {
  async flac() {
    const decoder = new (await import("@wasm-audio-decoders/flac")).FLACDecoder();
    return adapt(decoder, (packets) => decoder.decodeFrames(packets).then(withExactScale));
  },

  async mp3() {
    // Its gapless mode would not know where files were joined. It gives mono as two equal channels.
    const decoder = new (await import("mpg123-decoder")).MPEGDecoder({ enableGapless: false });
    return adapt(decoder, (packets) => decoder.decodeFrames(packets));
  },

  async opus([header]) {
    // RFC 7845, section 5.1.
    const [channels, delay, mappingFamily] = [header[9], header[10] | (header[11] << 8), header[18]];
    const mapping = {
      streamCount: header[19],
      coupledStreamCount: header[20],
      channelMappingTable: [...header.subarray(21)],
    };
    const decoder = new (await import("opus-decoder")).OpusDecoder({ channels, ...(mappingFamily > 0 && mapping) });
    const gain = 10 ** (dataViewOf(header).getInt16(16, true) / (20 * 256));
    return adapt(decoder, (packets) => amplified(decoder.decodeFrames(packets), gain), delay);
  },

  async vorbis([identification, , vorbisSetup]) {
    const decoder = new (await import("@wasm-audio-decoders/ogg-vorbis")).OggVorbisDecoder();
    // This decoder takes only its own parser's pages, so packets are wrapped in the page fields that it reads.
    const page = (packets: Uint8Array[]): OggPage =>
      ({ data: identification, codecFrames: packets.map((data) => ({ data, header: { vorbisSetup } })) }) as OggPage;
    return adapt(decoder, (packets) => decoder.decodeOggPages([page(packets)]));
  },
};

async function adapt(
  decoder: { ready: Promise<void>; free(): void },
  decodePackets: (packets: Uint8Array[]) => Decoded | Promise<Decoded>,
  delay = 0,
): Promise<PacketDecoder> {
  await decoder.ready;
  let position = 0;

  async function* decode(packets: Uint8Array[], start: number, end = Infinity): AsyncGenerator<Float32Array[]> {
    const { channelData, errors } = await silently(() => decodePackets(packets));
    if (errors.length > 0) throw new Error(errors[0].message);
    if (channelData.length === 0) return;
    const [from, to] = [start, end].map((at) => Math.max(at - position, 0));
    position += channelData[0].length;
    yield channelData.map((channel) => channel.subarray(from, to));
  }

  return { delay, decode, free: () => decoder.free() };
}

/** The decoders print each error as well as returning it, and they do all their work before they first await. */
function silently<Result>(decode: () => Result): Result {
  const { error } = console;
  console.error = () => {};
  try {
    return decode();
  } finally {
    console.error = error;
  }
}

function amplified(audio: Decoded, gain: number): Decoded {
  return gain === 1
    ? audio
    : { ...audio, channelData: audio.channelData.map((samples) => samples.map((sample) => sample * gain)) };
}

/** The FLAC decoder divides by 2^(bits - 1) - 1. A WAV file of the same samples, like every other reader, does not. */
function withExactScale(audio: FLACDecodedAudio): FLACDecodedAudio {
  const full = 2 ** (audio.bitDepth - 1);
  for (const samples of audio.channelData) {
    for (let i = 0; i < samples.length; i++) samples[i] = Math.floor(samples[i] * (full - 1) + 0.5) / full;
  }
  return audio;
}
