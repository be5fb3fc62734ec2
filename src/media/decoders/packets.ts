/** From a container's packets to samples that keep their times. */
import { type EncodedPacket, EncodedPacketSink, type InputAudioTrack } from "mediabunny";
import type { DecodedAudio } from "../track.js";
import { type Codec, DECODERS } from "./codecs.js";

type AudioFormat = Pick<DecodedAudio, "sampleRate" | "channels">;

const PACKETS_PER_BATCH = 32;
const SILENCE_BLOCK = 2 ** 16;
/** Shorter gaps are clock jitter, and longer ones come only from damage. */
const GAP_SECONDS = { shortest: 0.1, longest: 600 };
/** Matroska rounds times to milliseconds. */
const ROUNDING_SECONDS = 0.002;

export async function decodePackets(track: InputAudioTrack, codec: Codec): Promise<DecodedAudio> {
  const format = { sampleRate: await track.getSampleRate(), channels: await track.getNumberOfChannels() };
  return { ...format, blocks: blocksOf(track, codec, format) };
}

/** For audio that starts after its video, or drops out. */
export function* silence({ sampleRate, channels }: AudioFormat, seconds: number): Generator<Float32Array[]> {
  if (seconds > GAP_SECONDS.longest) throw new Error(`its sound has a gap of over ${GAP_SECONDS.longest} s`);
  for (let left = Math.round(seconds * sampleRate); left > 0; left -= SILENCE_BLOCK) {
    yield new Array(channels).fill(new Float32Array(Math.min(left, SILENCE_BLOCK)));
  }
}

async function* blocksOf(track: InputAudioTrack, codec: Codec, format: AudioFormat): AsyncGenerator<Float32Array[]> {
  const { sampleRate } = format;
  const header = new Uint8Array(((await track.getDecoderConfig())?.description as Uint8Array | undefined) ?? []);
  const first = await track.getFirstTimestamp();
  const decoder = await DECODERS[codec](codec === "vorbis" ? splitLaced(header) : [header]);
  // What lies before time 0 is the encoder's delay, and whatever was trimmed.
  const { delay } = decoder;
  const skipped = -first > delay / sampleRate + ROUNDING_SECONDS ? Math.round(-first * sampleRate) : delay;
  let time = Math.max(first, 0);
  try {
    for await (const packets of batchesOf(track)) {
      const gap = packets[0].timestamp - time;
      if (gap > GAP_SECONDS.shortest) {
        yield* silence(format, gap);
        time += gap;
      }
      for await (const block of decoder.decode(
        packets.map(({ data }) => data),
        skipped,
      )) {
        time += block[0].length / sampleRate;
        yield block;
      }
    }
  } finally {
    decoder.free();
  }
}

/** A batch ends wherever a gap may follow. */
async function* batchesOf(track: InputAudioTrack): AsyncGenerator<EncodedPacket[]> {
  const batch: EncodedPacket[] = [];
  for await (const packet of new EncodedPacketSink(track).packets()) {
    const step = packet.timestamp - (batch.at(-1) ?? packet).timestamp;
    if (batch.length === PACKETS_PER_BATCH || step > GAP_SECONDS.shortest) yield batch.splice(0);
    batch.push(packet);
  }
  if (batch.length > 0) yield batch;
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
