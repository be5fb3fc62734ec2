/** The decoders for compressed audio. Each is loaded when a file first needs it. */
import type { FLACDecodedAudio } from "@wasm-audio-decoders/flac";
import type { OggVorbisDecoder } from "@wasm-audio-decoders/ogg-vorbis";
import type { AudioCodec } from "mediabunny";

interface DecodedPackets {
  readonly channelData: Float32Array[];
  readonly errors: readonly { message: string }[];
}

export interface PacketDecoder {
  decode(packets: Uint8Array[]): DecodedPackets | Promise<DecodedPackets>;
  free(): void;
  /** Samples at the start that the encoder added, where the codec's own header says so. */
  readonly delay?: number;
}

/** Takes the codec's header as WebCodecs describes it. */
type OpenDecoder = (header: Uint8Array) => Promise<PacketDecoder>;

type OggPage = Parameters<OggVorbisDecoder["decodeOggPages"]>[0][number];

export const DECODERS: Partial<Record<AudioCodec, OpenDecoder>> = {
  async flac() {
    const decoder = new (await import("@wasm-audio-decoders/flac")).FLACDecoder();
    await decoder.ready;
    return { decode: (packets) => decoder.decodeFrames(packets).then(withExactScale), free: () => decoder.free() };
  },

  async mp3() {
    // The container reader takes the gapless header out, and shows the delay in its timestamps.
    const decoder = new (await import("mpg123-decoder")).MPEGDecoder({ enableGapless: false });
    await decoder.ready;
    return { decode: (packets) => decoder.decodeFrames(packets), free: () => decoder.free() };
  },

  async opus(header) {
    // RFC 7845, section 5.1.
    const [channels, mappingFamily] = [header[9], header[18]];
    const mapping = {
      streamCount: header[19],
      coupledStreamCount: header[20],
      channelMappingTable: [...header.subarray(21)],
    };
    const decoder = new (await import("opus-decoder")).OpusDecoder({ channels, ...(mappingFamily > 0 && mapping) });
    await decoder.ready;
    const delay = header[10] | (header[11] << 8);
    return { decode: (packets) => decoder.decodeFrames(packets), free: () => decoder.free(), delay };
  },

  async vorbis(header) {
    const decoder = new (await import("@wasm-audio-decoders/ogg-vorbis")).OggVorbisDecoder();
    await decoder.ready;
    // This decoder takes Ogg pages only, so packets are dressed as the parts of a page that it looks at.
    const [identification, , vorbisSetup] = splitLaced(header);
    const page = (packets: Uint8Array[]): OggPage =>
      ({ data: identification, codecFrames: packets.map((data) => ({ data, header: { vorbisSetup } })) }) as OggPage;
    return { decode: (packets) => decoder.decodeOggPages([page(packets)]), free: () => decoder.free(), delay: 0 };
  },
};

/** The FLAC decoder divides by 2^(bits - 1) - 1. A WAV file of the same samples, like every other reader, does not. */
export function withExactScale(audio: FLACDecodedAudio): FLACDecodedAudio {
  const full = 2 ** (audio.bitDepth - 1);
  for (const samples of audio.channelData) {
    for (let i = 0; i < samples.length; i++) samples[i] = Math.floor(samples[i] * (full - 1) + 0.5) / full;
  }
  return audio;
}

/** Xiph lacing: a count, the lengths of all parts but the last as sums of bytes, and then the parts. */
function splitLaced(bytes: Uint8Array): Uint8Array[] {
  let position = 1;
  const lengths = Array.from({ length: bytes[0] }, () => {
    let length = 0;
    do length += bytes[position];
    while (bytes[position++] === 255);
    return length;
  });
  return [...lengths, bytes.length].map((length) => {
    position += length;
    return bytes.subarray(position - length, position);
  });
}
